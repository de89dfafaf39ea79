// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/keys.h"

#include <algorithm>
#include <cstring>

#include "daemon/fabric/sync/desired.h"

namespace ualink {
namespace {

constexpr size_t kSecretBytes = 32;

KeySlots AppliedKeys(const Vpod& vpod, const Accelerator& member) {
  const auto& applied = member.applied;
  const bool current =
      member.reported && applied && applied->vpod == vpod.id && applied->id == member.id;
  return current ? applied->keys.value_or(KeySlots()) : KeySlots();
}

// The members that pass the test. One without power is skipped: it will come back with no keys.
template <typename Test>
Members FindMembers(const Model& model, const Vpod& vpod, Test test) {
  Members found;
  for (AcceleratorId id : vpod.record->members) {
    const Accelerator& member = model.accelerators.at(id);
    if (MayHold(member, vpod) && !member.dead() && test(member)) found.push_back(&member);
  }
  return found;
}

Members FindLacking(const Model& model, const Vpod& vpod, KeyId key) {
  return FindMembers(
      model, vpod, [&](const Accelerator& member) { return !AppliedKeys(vpod, member).Has(key); });
}

// Those that may send under the key before this one.
Members FindUnswitched(const Model& model, const Vpod& vpod, KeyId key) {
  return FindMembers(model, vpod, [&](const Accelerator& member) {
    const KeyId sending = AppliedKeys(vpod, member).sending;
    return !member.reported || (sending != kNoKey && sending != key);
  });
}

bool AnyReports(const Members& members) {
  return std::ranges::any_of(members, &Accelerator::reported);
}

// The one that is not being sent under.
auto& FreeSlot(auto& keys) {
  return keys.slots[keys.sending != kNoKey && keys.slots[0] == keys.sending ? 1 : 0];
}

void HandOutNewKey(Model& model, Vpod& vpod) {
  uint64_t number = 0;
  std::memcpy(&number, model.effects.RandomBytes(sizeof number).data(), sizeof number);
  KeyRecord& record = *model.Edit(vpod).encryption;
  record.next = FreeSlot(record.keys) = KeyId(number | 1);
  record.due = false;
  vpod.secret = {record.next, model.effects.RandomBytes(kSecretBytes)};
}

void SwitchToNewKey(Model& model, Vpod& vpod) {
  KeyRecord& record = *model.Edit(vpod).encryption;
  record.keys.sending = std::exchange(record.next, kNoKey);
  record.changed = model.WallTime();
  ++record.count;
  vpod.secret.reset();
}

void DropOldKey(Model& model, Vpod& vpod) {
  FreeSlot(model.Edit(vpod).encryption->keys) = kNoKey;
  model.Report({.kind = EventKind::kKeyRotated,
                .text = fmt::format("vpod {} has a new key", vpod.record->name),
                .vpods = {vpod.record->name}});
}

using KeyStep = void (*)(Model&, Vpod&);

KeyStep NextStep(Model& model, Vpod& vpod) {
  const KeyRecord& record = *vpod.record->encryption;
  if (record.next != kNoKey) {
    const Members lacking = FindLacking(model, vpod, record.next);
    if (record.due || (!vpod.secret && AnyReports(lacking))) return HandOutNewKey;
    return lacking.empty() ? SwitchToNewKey : nullptr;
  }
  if (FreeSlot(record.keys) != kNoKey) {
    return FindUnswitched(model, vpod, record.keys.sending).empty() ? DropOldKey : nullptr;
  }
  const Time expiry = record.changed - model.clock_step + model.settings.key_lifetime;
  if (record.due || model.Due(expiry) ||
      AnyReports(FindLacking(model, vpod, record.keys.sending))) {
    return HandOutNewKey;
  }
  vpod.key_deadline = expiry;
  return nullptr;
}

}  // namespace

void AdvanceKeys(Model& model, Vpod& vpod) {
  vpod.key_deadline = kNever;
  if (!vpod.record->encryption || !model.gate.may_write()) return;
  if (FindMembers(model, vpod, [](const Accelerator&) { return true; }).empty()) return;
  while (const KeyStep step = NextStep(model, vpod)) {
    if (step == HandOutNewKey && model.settings.insecure) return;
    step(model, vpod);
    model.Touch(vpod.record->members);
  }
}

KeySlots DesiredKeys(const Vpod& vpod, const Accelerator& member) {
  const KeySlots applied = AppliedKeys(vpod, member);
  KeySlots desired = vpod.record->encryption->keys;
  for (size_t slot = 0; slot < desired.slots.size(); ++slot) {
    KeyId& key = desired.slots[slot];
    if (key != applied.slots[slot] && !(vpod.secret && vpod.secret->id == key)) key = kNoKey;
  }
  if (!desired.Has(desired.sending)) desired.sending = kNoKey;
  return desired;
}

std::optional<KeySecret> SecretFor(const Accelerator& member) {
  const Vpod* vpod = member.granted();
  const bool needed = vpod && vpod->secret && member.desired.keys &&
                      !AppliedKeys(*vpod, member).Has(vpod->secret->id);
  return needed ? vpod->secret : std::nullopt;
}

std::vector<const Accelerator*> FindKeyLaggards(const Model& model, const Vpod& vpod) {
  if (!vpod.record->encryption) return {};
  const KeyRecord& record = *vpod.record->encryption;
  const bool two_keys = FreeSlot(record.keys) != kNoKey;
  if (two_keys) {
    Members late = record.next != kNoKey ? FindLacking(model, vpod, record.next)
                                         : FindUnswitched(model, vpod, record.keys.sending);
    if (!late.empty()) return late;
  }
  // With two keys and nobody late, the next step is one that the manager has yet to take.
  return FindMembers(model, vpod, [&](const Accelerator& member) {
    return two_keys || record.due || (member.reported && AppliedKeys(vpod, member) != record.keys);
  });
}

bool LacksSendKey(const Vpod& vpod, const Accelerator& member) {
  return vpod.record->encryption && member.reported && AppliedKeys(vpod, member).sending == kNoKey;
}

}  // namespace ualink

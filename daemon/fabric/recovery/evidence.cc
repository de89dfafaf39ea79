// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/recovery/evidence.h"

#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/recovery/foreign_vpods.h"

namespace ualink {
namespace {

// Counters continue from the highest value on any device. Values above these are ignored, so that a
// forged one cannot exhaust them.
constexpr Revision kMaxPlausibleRevision{uint64_t{1} << 52};
constexpr VpodId kMaxPlausibleVpod{uint32_t{1} << 31};

MemberSet Bits(const IdSet& ids) {
  MemberSet bits;
  for (AcceleratorId id : ids) bits.set(id.value());
  return bits;
}

// The fabric ID that most accelerators have. One that has no vPods wins only if our state is new:
// it may belong to an empty state that a backup has just replaced.
FabricId ChooseFabric(const Model& model) {
  std::map<FabricId, size_t> holders;
  std::set<FabricId> candidates;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (!accelerator.reported || !accelerator.applied) continue;
    ++holders[accelerator.applied->fabric];
    if (accelerator.applied->vpod != kNoVpod || model.fabric->ownership == Ownership::kNew) {
      candidates.insert(accelerator.applied->fabric);
    }
  }
  FabricId chosen = model.fabric->id;
  for (FabricId fabric : candidates) {
    if (fabric != FabricId() && holders[fabric] > holders[chosen]) chosen = fabric;
  }
  return chosen;
}

}  // namespace

RackEvidence::RackEvidence(const Model& model)
    : model_(model), fabric_(ChooseFabric(model)), foreign_(FindWholeForeignVpods(model, fabric_)) {
  ReadAccelerators();
  ReadSwitches();
  if (fabric_ == model_.fabric->id) ReadStored();
  ReadUnnamedVlans();
}

const AcceleratorConfig* RackEvidence::ConfigOf(const Accelerator& accelerator) const {
  const auto& applied = accelerator.applied;
  const bool ours = accelerator.reported && applied &&
                    (applied->fabric == fabric_ || foreign_.contains(applied->vpod)) &&
                    applied->revision <= kMaxPlausibleRevision &&
                    applied->vpod <= kMaxPlausibleVpod;
  return ours && (ids_from_devices_ || applied->id == accelerator.id) ? &*applied : nullptr;
}

AcceleratorId RackEvidence::IdOf(const Accelerator& accelerator) const {
  const AcceleratorConfig* config = ConfigOf(accelerator);
  return config ? config->id : accelerator.id;
}

void RackEvidence::ReadAccelerators() {
  // Fills `known_`. If two accelerators would have one ID, their positions decide.
  const auto ids_are_unique = [&] {
    known_.reset();
    for (const auto& [id, accelerator] : model_.accelerators) known_.set(IdOf(accelerator).value());
    return known_.count() == model_.accelerators.size();
  };
  ids_from_devices_ = ids_are_unique();
  std::erase_if(foreign_, [&](const auto& entry) {
    return !std::ranges::all_of(entry.second,
                                [&](const Accelerator* member) { return ConfigOf(*member); });
  });
  // The members of a vPod that is not kept after all have their positions' IDs again.
  if (!ids_are_unique()) {
    ids_from_devices_ = false;
    foreign_.clear();
  }
  known_.reset();
  for (const auto& [id, accelerator] : model_.accelerators) {
    known_.set(IdOf(accelerator).value());
    const AcceleratorConfig* config = ConfigOf(accelerator);
    if (!config) continue;
    any_configured_ = true;
    if (config->fabric == fabric_) latest_revision_ = std::max(latest_revision_, config->revision);
    if (config->vpod == kNoVpod) continue;
    VpodEvidence& evidence = vpods_[config->vpod];
    evidence.name = config->vpod_name;
    evidence.Add({config->revision, config->members});
    evidence.holders.push_back(&accelerator);
  }
}

void RackEvidence::ReadSwitches() {
  for (const auto& [position, device] : model_.switches) {
    // A switch that has rebooted since its last write has empty tables, so it gets no vote.
    if (device.connected() && any_configured_ && device.term > Term()) voters_.insert(&device);
    for (const auto& [vlan, name] : device.vlans) {
      const std::optional<VpodId> vpod = VpodOfVlanName(fabric_, name);
      if (!vpod) continue;
      named_vlans_[{position, vlan}] = *vpod;
      if (!device.connected() || vpod == kNoVpod || !model_.settings.InRange(vlan)) continue;
      ++vpods_[*vpod].vlans[vlan];
      voters_.insert(&device);
    }
  }
}

void RackEvidence::ReadStored() {
  for (const auto& [id, vpod] : model_.vpods) {
    VpodEvidence& evidence = vpods_[id];
    evidence.name = vpod.record->name;
    evidence.stored = &*vpod.record;
    evidence.Add({vpod.record->revision, Bits(vpod.record->members)});
    evidence.ever_listed |= Bits(vpod.record->leavers);
  }
}

// Another manager does not name a VLAN after its vPod, and some switches keep no names.
void RackEvidence::ReadUnnamedVlans() {
  for (auto& [id, evidence] : vpods_) {
    if (!evidence.vlan()) evidence.unnamed_vlan = FindExclusiveVlan(model_, evidence.holders);
  }
}

std::optional<VpodId> RackEvidence::VpodOfVlan(const Switch& device, VlanId vlan) const {
  const auto found = named_vlans_.find({device.position, vlan});
  return found == named_vlans_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<VpodId> RackEvidence::VpodAt(const SwitchPort& port) const {
  return port.vlan ? VpodOfVlan(*port.owner, *port.vlan) : std::nullopt;
}

std::optional<bool> RackEvidence::SwitchesCarry(const Accelerator& accelerator, VpodId vpod) const {
  const std::optional<VlanId> vlan = vpods_.at(vpod).vlan();
  int ports = 0;
  int carried = 0;
  for (const Port& port : accelerator.ports) {
    if (!port.far || !voters_.contains(port.far->owner)) continue;
    const auto& vlans = port.far->owner->vlans;
    const auto found = vlan ? vlans.find(*vlan) : vlans.end();
    // A VLAN that was put back by hand, or adopted, does not have our name.
    const bool has_vlan = found != vlans.end() && (!found->second.starts_with(kVlanNamePrefix) ||
                                                   VpodOfVlan(*port.far->owner, *vlan) == vpod);
    // A link that is not heard is left out of its VLAN.
    if (has_vlan && !port.far->vlan && !Trusted(port)) continue;
    ++ports;
    carried += has_vlan && port.far->vlan == vlan;
  }
  return ports == 0 ? std::nullopt : std::optional(2 * carried > ports);
}

bool RackEvidence::IsMember(const Accelerator& accelerator, VpodId vpod,
                            const Membership& membership) const {
  if (!membership.members[IdOf(accelerator).value()]) return false;
  const AcceleratorConfig* config = ConfigOf(accelerator);
  const bool holds_it = config && config->vpod == vpod;
  if (foreign_.contains(vpod)) return holds_it;
  if (config && !holds_it && config->revision > membership.revision) return false;
  if (const std::optional<bool> carried = SwitchesCarry(accelerator, vpod)) return *carried;
  // A tenant's node could hide its links to escape the switches' vote, so the stored state must
  // agree.
  if (config && accelerator.node->certified && !voters_.empty()) {
    const VpodRecord* stored = vpods_.at(vpod).stored;
    return holds_it && stored && stored->members.contains(accelerator.id);
  }
  return holds_it || !config;
}

}  // namespace ualink

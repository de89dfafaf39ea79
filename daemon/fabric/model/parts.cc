// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/parts.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "common/domain/refusal.h"
#include "daemon/fabric/model/model.h"

namespace ualink {
namespace {

// As in ualctl's commands.
const char* KindWord(PartKind kind) {
  static constexpr const char* kWords[] = {"link", "station", "accel", "node", "switch", "tray"};
  return kWords[static_cast<int>(kind)];
}

absl::string_view GuidDigits(std::string_view guid) {
  if (guid.starts_with("0x") || guid.starts_with("0X")) guid.remove_prefix(2);
  while (guid.starts_with('0')) guid.remove_prefix(1);
  return ToAbsl(guid);
}

std::optional<uint16_t> ParseNumber(const std::string& text) {
  uint32_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number > UINT16_MAX) return std::nullopt;
  return static_cast<uint16_t>(number);
}

LinkPlace PlaceOf(const AcceleratorView& view, size_t port) {
  const LinkView& link = view.links[port];
  return {view.node, view.id, link.station, static_cast<uint16_t>(port), link.far_switch};
}

bool HasLinkOn(const AcceleratorView& view, PartId part) {
  for (size_t port = 0; port < view.links.size(); ++port) {
    if (PlaceOf(view, port).IsOn(part)) return true;
  }
  return false;
}

// A link, a station or an accelerator.
std::optional<PartId> FindNumbered(const Snapshot& snapshot, const PartName& part) {
  const size_t slash = part.name.find('/');
  const std::optional<uint16_t> id = ParseNumber(part.name.substr(0, slash));
  const auto view =
      id ? snapshot.accelerators.find(AcceleratorId(*id)) : snapshot.accelerators.end();
  if (view == snapshot.accelerators.end()) return std::nullopt;
  if ((slash == std::string::npos) != (part.kind == PartKind::kAccelerator)) return std::nullopt;
  if (part.kind == PartKind::kAccelerator) return PartId::Of(view->first);
  const std::optional<uint16_t> index = ParseNumber(part.name.substr(slash + 1));
  if (!index || !HasLinkOn(*view->second, {part.kind, *id, *index})) return std::nullopt;
  return PartId{part.kind, *id, *index};
}

std::optional<PartId> FindPresent(const Snapshot& snapshot, const PartName& part) {
  if (part.kind < PartKind::kNode) return FindNumbered(snapshot, part);
  for (const auto& [position, view] : snapshot.switches) {
    if (part.kind == PartKind::kSwitch && view->name == part.name) return PartId::Of(position);
    if (part.kind == PartKind::kTray && TrayName(position.tray) == part.name) {
      return PartId::Tray(position.tray);
    }
  }
  return std::nullopt;
}

// A link is inside the parts at both of its ends.
bool Holds(PartKind outer, PartKind inner) {
  return inner == PartKind::kLink ||
         (inner <= outer && (inner >= PartKind::kSwitch) == (outer >= PartKind::kSwitch));
}

bool IsDrainedAs(const Model& model, const LinkPlace& link, PartKind kind, const VpodRecord* vpod) {
  const std::optional<PartId> part = link.Part(kind);
  if (!part || !model.drains.contains(*part)) return false;
  return !vpod || std::ranges::none_of(vpod->tests, [&](const auto& tested) {
    return link.IsOn(tested.first) && Holds(tested.first.kind, kind);
  });
}

}  // namespace

std::string GuidKey(const std::string& guid) { return absl::AsciiStrToLower(GuidDigits(guid)); }

bool SameGuid(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(GuidDigits(a), GuidDigits(b));
}

absl::Status PartNotFound(const PartName& part) {
  return Refuse(Reason::kNotFound, fmt::format("{0} {1}: not found; see `ualctl {0} list`",
                                               KindWord(part.kind), Quoted(part.name)));
}

absl::StatusOr<PartId> FindPart(const Snapshot& snapshot, const PartName& part) {
  if (part.kind == PartKind::kNode) {
    const absl::StatusOr<NodeSlot> slot = FindNode(snapshot, part.name);
    if (slot.ok()) return PartId::Of(*slot);
    if (!absl::IsNotFound(slot.status())) return slot.status();
  }
  if (const std::optional<PartId> found = FindPresent(snapshot, part)) return *found;
  for (const auto& [id, drain] : snapshot.drains) {
    if (id.kind == part.kind && drain->name == part.name) return id;
  }
  return PartNotFound(part);
}

std::string ListedName(const Snapshot& snapshot, const PartName& part, PartId id) {
  if (id.kind == PartKind::kAccelerator) return std::to_string(id.major);
  if (id.kind < PartKind::kNode) return fmt::format("{}/{}", id.major, id.minor);
  const bool is_node = id.kind == PartKind::kNode && snapshot.nodes.contains(NodeSlot(id.major));
  return is_node ? snapshot.nodes.at(NodeSlot(id.major))->name : part.name;
}

std::string Label(const PartName& part) {
  if (part.kind >= PartKind::kNode) return part.name;
  const char* word = part.kind == PartKind::kAccelerator ? "accelerator" : KindWord(part.kind);
  return fmt::format("{} {}", word, Printable(part.name));
}

bool IsDrained(const Model& model, const Port& port) {
  if (model.drains.empty()) return false;
  const LinkPlace link = port.place();
  const Vpod* vpod = port.accelerator->vpod;
  return std::ranges::any_of(kPartKinds, [&](PartKind kind) {
    return IsDrainedAs(model, link, kind, vpod ? &*vpod->record : nullptr);
  });
}

bool IsDrainedFor(const Model& model, const Accelerator& accelerator, const VpodRecord& vpod) {
  const LinkPlace any_link{accelerator.node->slot, accelerator.id};
  return IsDrainedAs(model, any_link, PartKind::kAccelerator, &vpod) ||
         IsDrainedAs(model, any_link, PartKind::kNode, &vpod);
}

std::string DrainReason(const ViewMap<PartId, DrainRecord>& drains,
                        const std::vector<PartId>& parts) {
  for (const PartId part : parts) {
    if (drains.contains(part) && !drains.at(part)->reason.empty()) return drains.at(part)->reason;
  }
  return "";
}

std::string DrainReason(const ViewMap<PartId, DrainRecord>& drains, const LinkPlace& link) {
  std::vector<PartId> parts;
  for (const PartKind kind : kPartKinds) {
    if (const std::optional<PartId> part = link.Part(kind)) parts.push_back(*part);
  }
  return DrainReason(drains, parts);
}

std::string WithReason(const std::string& text, const std::string& reason) {
  return reason.empty() ? text : fmt::format("{} ({})", text, Printable(reason));
}

std::vector<std::string> VpodsOn(const Model& model, PartId part) {
  const auto uses_part = [&](AcceleratorId id) {
    return std::ranges::any_of(model.accelerators.at(id).ports,
                               [&](const Port& port) { return port.place().IsOn(part); });
  };
  std::vector<std::string> names;
  for (const auto& [id, vpod] : model.vpods) {
    if (std::ranges::any_of(vpod.record->members, uses_part)) names.push_back(vpod.record->name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<DeviceCondition> PendingOn(const Snapshot& snapshot, PartId part) {
  std::map<NodeSlot, DeviceCondition> nodes;
  for (const auto& [name, vpod] : snapshot.vpods) {
    const auto uses_part = [&](AcceleratorId id) {
      return HasLinkOn(*snapshot.accelerators.at(id), part);
    };
    if (std::ranges::none_of(vpod->accelerators, uses_part)) continue;
    for (AcceleratorId id : vpod->accelerators) {
      const AcceleratorView& member = *snapshot.accelerators.at(id);
      if (member.unconfirmed) nodes.try_emplace(member.node, *member.unconfirmed);
    }
  }
  std::vector<DeviceCondition> pending;
  for (auto& [slot, condition] : nodes) pending.push_back(std::move(condition));
  return pending;
}

void Mention(Event& event, const PartName& part, PartId id) {
  if (part.kind < PartKind::kNode) event.accelerators.emplace_back(id.major);
  if (part.kind == PartKind::kLink) event.links.push_back(part.name);
  if (part.kind == PartKind::kNode) event.nodes.push_back(part.name);
  if (part.kind == PartKind::kSwitch) event.switches.push_back(part.name);
  if (part.kind >= PartKind::kSwitch) event.trays.push_back(TrayName(id.major));
}

}  // namespace ualink

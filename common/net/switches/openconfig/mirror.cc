// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/mirror.h"

#include <algorithm>
#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/value.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/openconfig/requests.h"
#include "common/net/switches/openconfig/support.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;

constexpr size_t kMaxTextBytes = 255;

size_t BitOf(oc::Field field) { return static_cast<size_t>(field); }

bool DescribesPort(oc::Field field) {
  return field == kOperStatus || field == kMtu || field == kNeighborChassisId ||
         field == kNeighborPortId || field == kNeighborSystemName;
}

// These are in the port's report, and in the tables too.
bool DescribesTrunk(oc::Field field) {
  return field == kInterfaceMode || field == kNativeVlan || field == kTrunkVlans;
}

bool DescribesVlan(oc::Field field) {
  return field == kVlanId || field == kVlanName || field == kVlanStatus;
}

// Empty for null.
std::string Shown(const oc::Value* text) {
  if (text == nullptr) return "";
  return Printable(std::string_view(std::get<std::string>(*text)).substr(0, kMaxTextBytes));
}

absl::Status TooLarge() {
  return absl::ResourceExhaustedError(fmt::format("it has more than {} values", kMaxValues));
}

absl::Status BadEntry(std::string_view kind, const oc::Keys& keys) {
  std::string text(keys[0]);
  for (size_t i = 1; i < keys.size(); ++i) (text += ' ') += keys[i];
  return absl::InvalidArgumentError(fmt::format("ill-formed {} at {}", kind, Quoted(text)));
}

}  // namespace

absl::Status Mirror::Apply(const gnmi::Notification& notification) {
  if (static_cast<size_t>(notification.delete__size()) + notification.update_size() > kMaxValues) {
    return TooLarge();
  }
  const auto erase = [&](const gnmi::Path& path) -> absl::Status {
    ASSIGN_OR_RETURN(const auto tops, oc::Locate(notification.prefix(), path));
    for (const oc::Location& top : tops) Erase(top);
    return absl::OkStatus();
  };
  if (notification.atomic()) RETURN_IF_ERROR(erase({}));
  for (const gnmi::Path& path : notification.delete_()) RETURN_IF_ERROR(erase(path));

  std::vector<oc::LeafValue> leaves;
  for (const gnmi::Update& update : notification.update()) {
    ASSIGN_OR_RETURN(const auto tops, oc::Locate(notification.prefix(), update.path()));
    if (tops.size() != 1) continue;
    const oc::Location& top = tops.front();
    if (top.node->leaf && !IsWatched(*top.node)) continue;
    leaves.clear();
    RETURN_IF_ERROR(oc::DecodeValue(top, update.val(), oc::Unknown::kSkip, leaves));
    for (const auto& [at, value] : leaves) {
      if (!IsWatched(*at.node)) continue;
      const oc::Field field = at.node->leaf->field;
      SideOf(*at.node).shown.set(BitOf(field));
      // A port without a mode counts as an access port, so save the memory of storing "ACCESS".
      const bool usual = field == kInterfaceMode && std::get<std::string>(*value) == "ACCESS";
      Put(*at.node, at.keys, usual ? std::nullopt : value);
      if (config_.tree.size() + state_.tree.size() > kMaxValues) return TooLarge();
      if (field == kTrunkVlans && SideOf(*at.node).tree.values(field).size() > kMaxTrunks) {
        return absl::ResourceExhaustedError(fmt::format("it has more than {} trunks", kMaxTrunks));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SwitchReport> Mirror::TakeWhole() {
  if (!synchronized_) {
    only_state_ = state_.shown;
    ForEachKeys(kInstanceType, [&](const oc::Keys& keys) {
      if (Text(kInstanceType, keys) == "DEFAULT_INSTANCE") instance_ = keys[0];
    });
    ForEachKeys(kVlanName, [&](const oc::Keys& keys) { UpdateParking(keys); });
    synchronized_ = true;
  }
  SwitchReport report{.whole = true, .identity = Identity()};
  if (const auto term = Get<uint64_t>(kElectionIdHigh)) report.term = Term(*term);
  std::vector<oc::Keys> ports;
  absl::Status status;
  for (size_t index = 0; index < oc::kFieldCount; ++index) {
    const auto field = static_cast<oc::Field>(index);
    ForEachKeys(field, [&](const oc::Keys& keys) {
      if (DescribesPort(field) || DescribesTrunk(field)) ports.push_back(keys.Resized(1));
      if (field == kMacPort && config_.tree.Find(kMacPort, keys) == nullptr) return;
      status.Update(ReportTableEntry(field, keys, report.tables));
    });
  }
  RETURN_IF_ERROR(status);
  std::ranges::sort(ports);
  ports.erase(std::ranges::unique(ports).begin(), ports.end());
  for (const oc::Keys& port : ports) report.ports.push_back(Port(port));
  const auto is_absent = [](const auto& entry) { return !entry.second; };
  std::erase_if(report.tables.vlans, is_absent);
  std::erase_if(report.tables.access_vlans, is_absent);
  std::erase_if(report.tables.static_macs, is_absent);
  return report;
}

absl::StatusOr<std::optional<SwitchReport>> Mirror::TakeChanges() {
  SwitchReport report;
  std::set<oc::Keys> ports;
  for (const auto& [field, keys] : std::exchange(changed_, {})) {
    if (DescribesPort(field) || DescribesTrunk(field) || (field == kAccessVlan && IsOthers()))
      ports.insert(keys.Resized(1));
    if (!keys.empty() && field != kMacLearning) {
      RETURN_IF_ERROR(ReportTableEntry(field, keys, report.tables));
    } else if (field != kElectionIdHigh) {
      report.identity = Identity();
    }
  }
  for (const oc::Keys& port : ports) report.ports.push_back(Port(port));
  if (!report.identity && report.ports.empty() && report.tables.empty()) return std::nullopt;
  return report;
}

SwitchIdentity Mirror::Identity() const {
  SwitchIdentity identity = {
      .name = Text(kHostname),
      .domain = Text(kDomain),
      .profile = Text(kProfile),
      .chassis_id = Text(kChassisId),
      .boot_time_ns = Get<uint64_t>(kBootTime).value_or(0),
      .dialect = "openconfig",
      .engine_slots = static_cast<uint16_t>(Get<uint64_t>(kEngineSlots).value_or(0))};
  const std::optional<uint64_t> tray = Get<uint64_t>(kTray);
  const std::optional<uint64_t> slot = Get<uint64_t>(kSlot);
  if (tray && slot) {
    identity.position = {static_cast<uint16_t>(*tray), static_cast<uint16_t>(*slot)};
  }
  if (std::string version = Text(kSoftwareVersion); !version.empty()) {
    identity.versions["software"] = std::move(version);
  }
  if (IsOthers()) {
    identity.unlocked_ports = true;
    identity.warnings.emplace_back(
        "may flood, or have unlocked ports; OpenConfig can neither set nor show that");
    if (Get<bool>(kMacLearning, {instance_}) != false) {
      identity.warnings.emplace_back("learns addresses");
    }
  }
  if (Get<bool>(kObserveOnly) == true) {
    identity.warnings.emplace_back("has an agent that only observes, and enforces nothing");
  }
  return identity;
}

TargetTables Mirror::Tables() const {
  TargetTables tables = {.instance = instance_,
                         .has_static_macs = !config_.tree.values(kMacPort).empty(),
                         .learns = Get<bool>(kMacLearning, {instance_}) != false};
  // Of every instance, since most switches have one set of VLAN numbers.
  ForEachKeys(kVlanId, [&](const oc::Keys& keys) {
    if (const std::optional<VlanId> vlan = oc::ParseVlan(keys[1])) tables.vlans.insert(*vlan);
  });
  ForEachKeys(kTrunkVlans, [&](const oc::Keys& port) {
    tables.trunks[std::string(port[0])] = TrunkVlansOf(port);
  });
  for (const VlanId vlan : parking_) {
    tables.parking[vlan].suspended = IsSuspendedByUs(oc::VlanKeys(instance_, vlan));
  }
  ForEachKeys(kAccessVlan, [&](const oc::Keys& port) {
    const std::optional<VlanId> vlan = oc::ToVlan(Get<uint64_t>(kAccessVlan, port).value_or(0));
    if (!vlan || Text(kInterfaceMode, port) == "TRUNK") return;
    tables.vlans.insert(*vlan);
    if (parking_.contains(*vlan)) tables.parking[*vlan].ports.emplace(port[0]);
  });
  return tables;
}

bool Mirror::HasShown(const oc::Node& leaf) const {
  return (leaf.leaf->writable ? config_ : state_).shown[BitOf(leaf.leaf->field)];
}

void Mirror::ExpectRepeats(const oc::Node& leaf) {
  for (const auto& [keys, value] : SideOf(leaf).tree.values(leaf.leaf->field)) {
    unrepeated_.insert({&leaf, keys});
  }
}

void Mirror::Put(const oc::Node& leaf, const oc::Keys& keys,
                 const std::optional<oc::Value>& value) {
  if (!unrepeated_.empty()) unrepeated_.erase({&leaf, keys});
  const oc::Field field = leaf.leaf->field;
  if (!SideOf(leaf).tree.Put(field, keys, value)) return;
  if (field == kMacType || (field == kMacPort && IsLearnt(keys))) UpdateLearntAddress(keys);
  if (!synchronized_) return;
  if (field != kMacPort || leaf.leaf->writable) changed_.emplace_back(field, keys);
  if (DescribesVlan(field)) UpdateParking(keys);
}

void Mirror::Erase(const oc::Location& top) {
  for (const auto& [node, pattern] : oc::LeavesUnder(top)) {
    if (!IsWatched(*node)) continue;
    for (const auto* entry : SideOf(*node).tree.Select(node->leaf->field, pattern)) {
      Put(*node, oc::Keys(entry->first), std::nullopt);
    }
  }
}

void Mirror::UpdateLearntAddress(const oc::Keys& entry) {
  const std::optional<MacKey> key = oc::ParseMacKeys(entry);
  if (!key) return;
  std::optional<std::string> port;
  if (IsLearnt(entry)) {
    port = state_.tree.Get<std::string>(kMacPort, entry);
    if (!port) port = config_.tree.Get<std::string>(kMacPort, entry);
  }
  for (const std::string& name : learnt_.Put(*key, port)) {
    const oc::Keys keys = {name};
    if (synchronized_ && Find(kOperStatus, keys)) changed_.emplace_back(kOperStatus, keys);
  }
}

// A suspended VLAN that somebody has made active is reported, so the manager empties and deletes
// it.
void Mirror::UpdateParking(const oc::Keys& vlan) {
  const std::optional<VlanId> id = oc::ParseVlan(vlan[1]);
  if (!id || vlan[0] != instance_) return;
  const bool parks = IsSuspendedByUs(vlan) || Text(kVlanName, vlan).starts_with(kAlonePrefix);
  const bool changed = parks ? parking_.insert(*id).second : parking_.erase(*id) != 0;
  if (!changed || !synchronized_) return;
  ForEachKeys(kAccessVlan, [&](const oc::Keys& port) {
    if (Get<uint64_t>(kAccessVlan, port) == id->value()) changed_.emplace_back(kAccessVlan, port);
  });
}

bool Mirror::IsSuspendedByUs(const oc::Keys& vlan) const {
  return Text(kVlanStatus, vlan) == "SUSPENDED" &&
         Text(kVlanName, vlan).starts_with(kSuspendedPrefix);
}

bool Mirror::IsOthers() const { return Find(kDomain) == nullptr; }

bool Mirror::IsLearnt(const oc::Keys& entry) const { return Text(kMacType, entry) == "DYNAMIC"; }

bool Mirror::IsHidden(VlanId vlan) const {
  return vlan == oc::kDefaultVlan || parking_.contains(vlan);
}

const oc::Value* Mirror::Find(oc::Field field, const oc::Keys& keys) const {
  const oc::Value* value = state_.tree.Find(field, keys);
  return value != nullptr || only_state_[BitOf(field)] ? value : config_.tree.Find(field, keys);
}

std::string Mirror::Text(oc::Field field, const oc::Keys& keys) const {
  return Shown(Find(field, keys));
}

absl::Status Mirror::ReportTableEntry(oc::Field field, const oc::Keys& keys,
                                      TableDelta& tables) const {
  if (field == kAccessVlan || DescribesTrunk(field)) {
    std::optional<VlanId>& vlan = tables.access_vlans[Printable(keys[0])];
    if (Text(kInterfaceMode, keys) == "TRUNK") {
      vlan = kSeveralVlans;
    } else if (const auto number = Get<uint64_t>(kAccessVlan, keys); number > 0U) {
      vlan = oc::ToVlan(*number);
      if (!vlan) return BadEntry("access VLAN", keys);
      if (IsHidden(*vlan)) vlan.reset();
    }
  } else if (DescribesVlan(field) && keys[0] == instance_) {
    const std::optional<VlanId> vlan = oc::ParseVlan(keys[1]);
    if (!vlan) return BadEntry("VLAN", keys);
    const bool exists = Find(kVlanId, keys) != nullptr || Find(kVlanName, keys) != nullptr;
    tables.vlans[*vlan] =
        exists && !IsHidden(*vlan) ? std::optional(Text(kVlanName, keys)) : std::nullopt;
  } else if (field == kReduceSlots && keys[0] == instance_) {
    const std::optional<VlanId> vlan = oc::ParseVlan(keys[1]);
    if (!vlan) return BadEntry("VLAN", keys);
    tables.reduce_slots[*vlan] = static_cast<uint16_t>(Get<uint64_t>(field, keys).value_or(0));
  } else if ((field == kMacPort || field == kMacType) && keys[0] == instance_) {
    const oc::Value* port = config_.tree.Find(kMacPort, keys);
    if (port == nullptr && field == kMacType) return absl::OkStatus();
    const std::optional<MacKey> key = oc::ParseMacKeys(keys);
    if (!key) return BadEntry("MAC entry", keys);
    const bool exists = port != nullptr && !IsLearnt(keys);
    tables.static_macs[*key] = exists ? std::optional(Shown(port)) : std::nullopt;
  }
  return absl::OkStatus();
}

PortReport Mirror::Port(const oc::Keys& keys) const {
  const auto mtu = static_cast<uint32_t>(Get<uint64_t>(kMtu, keys).value_or(0));
  return {.name = Printable(keys[0]),
          .carrier = Text(kOperStatus, keys) == "UP",
          .mtu = mtu - std::min(mtu, oc::kEthernetHeaderBytes),
          .neighbors = NeighborsOf(keys),
          .address = learnt_.OnlyOneAt(std::string(keys[0])),
          .trunk_vlans = TrunkVlansOf(keys),
          .in_default_vlan = IsOthers() && Text(kInterfaceMode, keys) != "TRUNK" &&
                             Get<uint64_t>(kAccessVlan, keys) <= oc::kDefaultVlan.value()};
}

// Every neighbour of the port, since any may be the accelerator. kMaxValues bounds their number.
std::vector<Neighbor> Mirror::NeighborsOf(const oc::Keys& port) const {
  std::vector<Neighbor> neighbors;
  for (const auto* entry : state_.tree.Select(kNeighborChassisId, port.Resized(2))) {
    const oc::Keys& keys = entry->first;
    // The rest of it may be in the next notification.
    if (Find(kNeighborPortId, keys) == nullptr) continue;
    neighbors.push_back({.chassis_id = Text(kNeighborChassisId, keys),
                         .port_id = Text(kNeighborPortId, keys),
                         .system_name = Text(kNeighborSystemName, keys)});
  }
  return neighbors;
}

std::set<VlanId> Mirror::TrunkVlansOf(const oc::Keys& port) const {
  if (Text(kInterfaceMode, port) != "TRUNK") return {};
  std::vector<uint64_t> numbers =
      Get<std::vector<uint64_t>>(kTrunkVlans, port).value_or(std::vector<uint64_t>());
  // Without a list it carries every VLAN, and its native one adds nothing to that.
  if (numbers.empty()) return {};
  numbers.push_back(Get<uint64_t>(kNativeVlan, port).value_or(0));
  std::set<VlanId> vlans;
  for (const uint64_t number : numbers) {
    if (const std::optional<VlanId> vlan = oc::ToVlan(number)) vlans.insert(*vlan);
  }
  // A range of all of them, as in "1..4094", is the same as no list.
  if (vlans.size() >= oc::kMaxVlanId - 1) vlans.clear();
  return vlans;
}

}  // namespace ualink::openconfig

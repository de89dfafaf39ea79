// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/mirror.h"

#include <algorithm>
#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/wire.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;

constexpr size_t kMaxTextBytes = 255;

bool IsWatched(const oc::Node* leaf) {
  return std::ranges::find(WatchedLeaves(), leaf) != WatchedLeaves().end();
}

bool DescribesPort(oc::Field field) {
  return field == kOperStatus || field == kMtu || field == kNeighborChassisId ||
         field == kNeighborPortId || field == kNeighborSystemName;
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

std::span<const oc::Node* const> WatchedLeaves() {
  static const std::vector<const oc::Node*> leaves = [] {
    std::vector<const oc::Node*> watched;
    for (const oc::Field field : {kHostname,
                                  kSoftwareVersion,
                                  kBootTime,
                                  kChassisId,
                                  kDomain,
                                  kProfile,
                                  kTray,
                                  kSlot,
                                  kElectionIdHigh,
                                  kOperStatus,
                                  kMtu,
                                  kInterfaceMode,
                                  kAccessVlan,
                                  kNeighborChassisId,
                                  kNeighborPortId,
                                  kNeighborSystemName,
                                  kInstanceType,
                                  kVlanId,
                                  kVlanName,
                                  kObserveOnly,
                                  kMacLearning,
                                  kMacType,
                                  kMacPort}) {
      watched.push_back(oc::LeavesOf(field).back());
    }
    // A MAC's port under config as well: only static entries have it, while state shows learnt
    // ones.
    watched.push_back(oc::LeavesOf(kMacPort).front());
    return watched;
  }();
  return leaves;
}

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
    if (top.node->leaf && !IsWatched(top.node)) continue;
    leaves.clear();
    RETURN_IF_ERROR(oc::DecodeValue(top, update.val(), oc::Unknown::kSkip, leaves));
    for (const auto& [at, value] : leaves) {
      if (!IsWatched(at.node)) continue;
      const oc::Field field = at.node->leaf->field;
      // A port without a mode counts as an access port, so save the memory of storing "ACCESS".
      const bool usual = field == kInterfaceMode && std::get<std::string>(*value) == "ACCESS";
      Put(*at.node, at.keys, usual ? std::nullopt : value);
      if (tree_.size() + state_ports_.size() > kMaxValues) return TooLarge();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SwitchReport> Mirror::TakeWhole() {
  synchronized_ = true;
  for (const auto& [keys, type] : tree_.values(kInstanceType)) {
    if (std::get<std::string>(type) == "DEFAULT_INSTANCE") instance_ = keys[0];
  }
  SwitchReport report{.whole = true, .identity = Identity()};
  if (const auto term = tree_.Get<uint64_t>(kElectionIdHigh)) report.term = Term(*term);
  std::vector<oc::Keys> ports;
  for (const oc::Node* node : WatchedLeaves()) {
    if (&TreeOf(*node) != &tree_) continue;
    const oc::Field field = node->leaf->field;
    const auto earlier = std::ssize(ports);
    for (const auto& [keys, value] : tree_.values(field)) {
      if (DescribesPort(field)) {
        ports.push_back(keys.Resized(1));
      } else {
        RETURN_IF_ERROR(ReportTableEntry(field, keys, report.tables));
      }
    }
    std::ranges::inplace_merge(ports, ports.begin() + earlier);
    ports.erase(std::ranges::unique(ports).begin(), ports.end());
  }
  for (const oc::Keys& port : ports) report.ports.push_back(Port(port));
  std::erase_if(report.tables.access_vlans, [](const auto& port) { return !port.second; });
  std::erase_if(report.tables.static_macs, [](const auto& entry) { return !entry.second; });
  return report;
}

absl::StatusOr<std::optional<SwitchReport>> Mirror::TakeChanges() {
  SwitchReport report;
  std::set<oc::Keys> ports;
  for (const auto& [field, keys] : std::exchange(changed_, {})) {
    if (DescribesPort(field)) {
      ports.insert(keys.Resized(1));
    } else if (!keys.empty() && field != kMacLearning) {
      RETURN_IF_ERROR(ReportTableEntry(field, keys, report.tables));
    } else if (field != kElectionIdHigh) {
      report.identity = Identity();
    }
  }
  for (const oc::Keys& port : ports) report.ports.push_back(Port(port));
  if (!report.identity && report.ports.empty() && report.tables.empty()) return std::nullopt;
  return report;
}

oc::Tree& Mirror::TreeOf(const oc::Node& leaf) {
  return leaf.leaf->field == kMacPort && !leaf.leaf->writable ? state_ports_ : tree_;
}

void Mirror::Put(const oc::Node& leaf, const oc::Keys& keys,
                 const std::optional<oc::Value>& value) {
  const oc::Field field = leaf.leaf->field;
  oc::Tree& tree = TreeOf(leaf);
  if (!tree.Put(field, keys, value)) return;
  if (synchronized_ && &tree == &tree_) changed_.emplace_back(field, keys);
  if (field == kMacType || (field == kMacPort && IsLearnt(keys))) UpdateLearntAddress(keys);
}

void Mirror::UpdateLearntAddress(const oc::Keys& entry) {
  const std::optional<MacKey> key = oc::ParseMacKeys(entry);
  if (!key) return;
  std::optional<std::string> port;
  if (IsLearnt(entry)) {
    port = state_ports_.Get<std::string>(kMacPort, entry);
    if (!port) port = tree_.Get<std::string>(kMacPort, entry);
  }
  for (const std::string& name : learnt_.Put(*key, port)) {
    const oc::Keys keys = {name};
    if (synchronized_ && tree_.Find(kOperStatus, keys)) changed_.emplace_back(kOperStatus, keys);
  }
}

bool Mirror::IsLearnt(const oc::Keys& entry) const { return Text(kMacType, entry) == "DYNAMIC"; }

void Mirror::Erase(const oc::Location& top) {
  for (const auto& [node, pattern] : oc::LeavesUnder(top)) {
    if (!IsWatched(node)) continue;
    for (const auto* entry : TreeOf(*node).Select(node->leaf->field, pattern)) {
      Put(*node, oc::Keys(entry->first), std::nullopt);
    }
  }
}

absl::Status Mirror::ReportTableEntry(oc::Field field, const oc::Keys& keys,
                                      TableDelta& tables) const {
  if (field == kInterfaceMode || field == kAccessVlan) {
    std::optional<VlanId>& vlan = tables.access_vlans[Printable(keys[0])];
    if (Text(kInterfaceMode, keys) == "TRUNK") {
      vlan = kSeveralVlans;
    } else if (const auto number = tree_.Get<uint64_t>(kAccessVlan, keys); number > 0U) {
      vlan = oc::ToVlan(*number);
      if (!vlan) return BadEntry("access VLAN", keys);
    }
  } else if ((field == kVlanId || field == kVlanName) && keys[0] == instance_) {
    const std::optional<VlanId> vlan = oc::ParseVlan(keys[1]);
    if (!vlan) return BadEntry("VLAN", keys);
    const bool exists =
        tree_.Find(kVlanId, keys) != nullptr || tree_.Find(kVlanName, keys) != nullptr;
    tables.vlans[*vlan] = exists ? std::optional(Text(kVlanName, keys)) : std::nullopt;
  } else if ((field == kMacPort || field == kMacType) && keys[0] == instance_) {
    const bool configured = tree_.Find(kMacPort, keys) != nullptr;
    if (field == kMacType && !configured) return absl::OkStatus();
    const std::optional<MacKey> key = oc::ParseMacKeys(keys);
    if (!key) return BadEntry("MAC entry", keys);
    const bool exists = configured && !IsLearnt(keys);
    tables.static_macs[*key] = exists ? std::optional(Text(kMacPort, keys)) : std::nullopt;
  }
  return absl::OkStatus();
}

SwitchIdentity Mirror::Identity() const {
  SwitchIdentity identity = {.name = Text(kHostname),
                             .domain = Text(kDomain),
                             .profile = Text(kProfile),
                             .chassis_id = Text(kChassisId),
                             .boot_time_ns = tree_.Get<uint64_t>(kBootTime).value_or(0),
                             .dialect = "openconfig"};
  const std::optional<uint64_t> tray = tree_.Get<uint64_t>(kTray);
  const std::optional<uint64_t> slot = tree_.Get<uint64_t>(kSlot);
  if (tray && slot)
    identity.position = {static_cast<uint16_t>(*tray), static_cast<uint16_t>(*slot)};
  if (std::string version = Text(kSoftwareVersion); !version.empty()) {
    identity.versions["software"] = std::move(version);
  }
  if (tree_.Find(kDomain, {}) == nullptr) {
    identity.warnings.emplace_back(
        "may flood, or have unlocked ports; OpenConfig can neither set nor show that");
  }
  if (tree_.Get<bool>(kMacLearning, {instance_}) == true) {
    identity.warnings.emplace_back("learns addresses");
  }
  if (tree_.Get<bool>(kObserveOnly) == true) {
    identity.warnings.emplace_back("has an agent that only observes, and enforces nothing");
  }
  return identity;
}

PortReport Mirror::Port(const oc::Keys& keys) const {
  const auto mtu = static_cast<uint32_t>(tree_.Get<uint64_t>(kMtu, keys).value_or(0));
  return {.name = Printable(keys[0]),
          .carrier = Text(kOperStatus, keys) == "UP",
          .mtu = mtu - std::min(mtu, oc::kEthernetHeaderBytes),
          .neighbors = NeighborsOf(keys),
          .address = learnt_.OnlyOneAt(std::string(keys[0]))};
}

// Every neighbour of the port, since any may be the accelerator. kMaxValues bounds their number.
std::vector<Neighbor> Mirror::NeighborsOf(const oc::Keys& port) const {
  std::vector<Neighbor> neighbors;
  for (const auto* entry : tree_.Select(kNeighborChassisId, port.Resized(2))) {
    const oc::Keys& keys = entry->first;
    // The rest of it may be in the next notification.
    if (tree_.Find(kNeighborPortId, keys) == nullptr) continue;
    neighbors.push_back({.chassis_id = Text(kNeighborChassisId, keys),
                         .port_id = Text(kNeighborPortId, keys),
                         .system_name = Text(kNeighborSystemName, keys)});
  }
  return neighbors;
}

std::string Mirror::Text(oc::Field field, const oc::Keys& keys) const {
  const oc::Value* value = tree_.Find(field, keys);
  if (value == nullptr) return "";
  return Printable(std::string_view(std::get<std::string>(*value)).substr(0, kMaxTextBytes));
}

}  // namespace ualink::openconfig

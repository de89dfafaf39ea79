// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/openconfig/mirror.h"

#include <algorithm>

#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/gnmi/keys.h"
#include "daemon/gnmi/wire.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;

constexpr size_t kMaxTextBytes = 255;

bool IsWatched(const oc::Node* leaf) {
  return std::ranges::find(WatchedLeaves(), leaf) != WatchedLeaves().end();
}

// Data of another origin, like data outside the schema, names nothing.
absl::StatusOr<std::vector<oc::Location>> Locate(const gnmi::Path& prefix, const gnmi::Path& path) {
  const absl::StatusOr<oc::Path> joined = oc::DecodePath(prefix, path);
  if (absl::IsUnimplemented(joined.status())) return std::vector<oc::Location>();
  RETURN_IF_ERROR(joined.status());
  return oc::Match(*joined);
}

absl::Status TooLarge() {
  return absl::ResourceExhaustedError(fmt::format("it has more than {} values", kMaxValues));
}

absl::Status BadEntry(std::string_view kind, const oc::Keys& keys) {
  return absl::InvalidArgumentError(
      fmt::format("ill-formed {} at {}", kind, Quoted(fmt::format("{}", fmt::join(keys, " ")))));
}

}  // namespace

std::span<const oc::Node* const> WatchedLeaves() {
  static const std::vector<const oc::Node*> leaves = [] {
    std::vector<const oc::Node*> watched;
    for (const oc::Field field :
         {kHostname, kSoftwareVersion, kBootTime, kChassisId, kDomain, kProfile, kTray, kSlot,
          kElectionIdHigh, kOperStatus, kMtu, kInterfaceMode, kAccessVlan, kNeighborChassisId,
          kNeighborPortId, kNeighborSystemName, kInstanceType, kVlanId, kVlanName}) {
      watched.push_back(oc::LeavesOf(field).back());
    }
    // Under state a target also lists the MACs that it has learned, which nobody can delete.
    watched.push_back(oc::LeavesOf(kMacPort).front());
    return watched;
  }();
  return leaves;
}

absl::Status Mirror::Apply(const gnmi::Notification& notification) {
  if (static_cast<size_t>(notification.delete__size()) + notification.update_size() > kMaxValues) {
    return TooLarge();
  }
  const auto erase = [&](const gnmi::Path& path) {
    ASSIGN_OR_RETURN(const auto tops, Locate(notification.prefix(), path));
    for (const oc::Location& top : tops) Erase(top);
    return absl::OkStatus();
  };
  if (notification.atomic()) RETURN_IF_ERROR(erase({}));
  for (const gnmi::Path& path : notification.delete_()) RETURN_IF_ERROR(erase(path));

  std::vector<oc::Reading> leaves;
  for (const gnmi::Update& update : notification.update()) {
    ASSIGN_OR_RETURN(const auto tops, Locate(notification.prefix(), update.path()));
    if (tops.size() != 1) continue;
    const oc::Location& top = tops.front();
    if (top.node->leaf && !IsWatched(top.node)) continue;
    leaves.clear();
    RETURN_IF_ERROR(oc::DecodeValue(top, update.val(), oc::Unknown::kSkip, leaves));
    for (const auto& [at, value] : leaves) {
      if (IsWatched(at.node)) Put(at.node->leaf->field, at.keys, value);
      if (tree_.size() > kMaxValues) return TooLarge();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SwitchReport> Mirror::TakeWhole() {
  synchronized_ = true;
  for (const auto* type : tree_.Select(kInstanceType, {std::string(oc::kAnyKey)})) {
    if (std::get<std::string>(type->second) == "DEFAULT_INSTANCE") instance_ = type->first[0];
  }
  for (const oc::Node* node : WatchedLeaves()) {
    const oc::Keys any(node->key_count, std::string(oc::kAnyKey));
    for (const auto* entry : tree_.Select(node->leaf->field, any)) {
      changed_.emplace(node->leaf->field, entry->first);
    }
  }
  ASSIGN_OR_RETURN(SwitchReport report, Report());
  report.whole = true;
  report.identity = Identity();
  if (const auto term = tree_.Get<uint64_t>(kElectionIdHigh)) report.term = Term(*term);
  std::erase_if(report.tables.access_vlans, [](const auto& port) { return !port.second; });
  return report;
}

absl::StatusOr<std::optional<SwitchReport>> Mirror::TakeChanges() {
  ASSIGN_OR_RETURN(SwitchReport report, Report());
  if (!report.identity && report.ports.empty() && report.tables.empty()) return std::nullopt;
  return report;
}

void Mirror::Put(oc::Field field, const oc::Keys& keys, const std::optional<oc::Value>& value) {
  if (tree_.Put(field, keys, value) && synchronized_) changed_.emplace(field, keys);
}

void Mirror::Erase(const oc::Location& top) {
  for (const auto& [node, pattern] : oc::LeavesUnder(top)) {
    if (!IsWatched(node)) continue;
    for (const auto* entry : tree_.Select(node->leaf->field, pattern)) {
      Put(node->leaf->field, oc::Keys(entry->first), std::nullopt);
    }
  }
}

absl::StatusOr<SwitchReport> Mirror::Report() {
  SwitchReport report;
  std::set<std::string> ports;
  for (const auto& [field, keys] : std::exchange(changed_, {})) {
    switch (field) {
      case kOperStatus:
      case kMtu:
      case kNeighborChassisId:
      case kNeighborPortId:
      case kNeighborSystemName:
        ports.insert(keys[0]);
        break;
      case kElectionIdHigh:
        break;
      default:
        if (keys.empty()) report.identity = Identity();
        RETURN_IF_ERROR(ReportTableEntry(field, keys, report.tables));
    }
  }
  for (const std::string& port : ports) report.ports.push_back(Port(port));
  return report;
}

absl::Status Mirror::ReportTableEntry(oc::Field field, const oc::Keys& keys,
                                      TableDelta& tables) const {
  if (field == kInterfaceMode || field == kAccessVlan) {
    std::optional<VlanId>& vlan = tables.access_vlans[Printable(keys[0])];
    if (Text(kInterfaceMode, keys) == "TRUNK") {
      vlan = kNotAnAccessPort;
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
  } else if (field == kMacPort && keys[0] == instance_) {
    const std::optional<MacKey> key = oc::ParseMacKeys(keys);
    if (!key) return BadEntry("MAC entry", keys);
    const bool exists = tree_.Find(kMacPort, keys) != nullptr;
    tables.static_macs[*key] = exists ? std::optional(Text(kMacPort, keys)) : std::nullopt;
  }
  return absl::OkStatus();
}

SwitchIdentity Mirror::Identity() const {
  SwitchIdentity identity = {.name = Text(kHostname),
                             .domain = Text(kDomain),
                             .profile = Text(kProfile),
                             .chassis_id = Text(kChassisId),
                             .boot_time_ns = tree_.Get<uint64_t>(kBootTime).value_or(0)};
  const std::optional<uint64_t> tray = tree_.Get<uint64_t>(kTray);
  const std::optional<uint64_t> slot = tree_.Get<uint64_t>(kSlot);
  if (tray && slot)
    identity.position = {static_cast<uint16_t>(*tray), static_cast<uint16_t>(*slot)};
  if (std::string version = Text(kSoftwareVersion); !version.empty()) {
    identity.versions["software"] = std::move(version);
  }
  return identity;
}

PortReport Mirror::Port(const std::string& name) const {
  const oc::Keys keys = {name};
  const auto mtu = static_cast<uint32_t>(tree_.Get<uint64_t>(kMtu, keys).value_or(0));
  return {.name = Printable(name),
          .carrier = Text(kOperStatus, keys) == "UP",
          .mtu = mtu - std::min(mtu, oc::kEthernetHeaderBytes),
          .neighbor = NeighborOf(name)};
}

// A cable has one far end. A port that hears several cannot say which is real.
std::optional<Neighbor> Mirror::NeighborOf(const std::string& port) const {
  const auto heard = tree_.Select(kNeighborChassisId, {port, std::string(oc::kAnyKey)});
  if (heard.size() != 1) return std::nullopt;
  const oc::Keys& keys = heard.front()->first;
  // The rest of it may be in the next notification.
  if (tree_.Find(kNeighborPortId, keys) == nullptr) return std::nullopt;
  return Neighbor{.chassis_id = Text(kNeighborChassisId, keys),
                  .port_id = Text(kNeighborPortId, keys),
                  .system_name = Text(kNeighborSystemName, keys)};
}

std::string Mirror::Text(oc::Field field, const oc::Keys& keys) const {
  return Printable(tree_.Get<std::string>(field, keys).value_or("").substr(0, kMaxTextBytes));
}

}  // namespace ualink::openconfig

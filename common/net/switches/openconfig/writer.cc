// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/writer.h"

#include <algorithm>
#include <thread>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/value.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/openconfig/requests.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;
using switches::OutcomeUnknown;

// Null if the map only removes entries.
template <typename Map>
const typename Map::value_type* FirstAdded(const Map& map) {
  const auto found =
      std::ranges::find_if(map, [](const auto& entry) { return entry.second.has_value(); });
  return found == map.end() ? nullptr : &*found;
}

// gNMI prescribes NOT_FOUND for a path that a target lacks, and INVALID_ARGUMENT for a value that
// it cannot parse, as JSON with such a member is.
bool MayLackAPath(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsUnimplemented(status) ||
         absl::IsInvalidArgument(status);
}

// The highest one, since the manager gives vPods the lowest first.
absl::StatusOr<VlanId> FindFreeVlan(VlanId highest, const TargetTables& tables) {
  for (uint64_t step = 0; step < oc::kMaxVlanId; ++step) {
    const VlanId vlan =
        *oc::ToVlan((highest.value() - 1 + oc::kMaxVlanId - step) % oc::kMaxVlanId + 1);
    if (vlan != oc::kDefaultVlan && !tables.vlans.contains(vlan)) return vlan;
  }
  return absl::FailedPreconditionError("it has no free VLAN for the ports that leave; delete one");
}

// Adds the numbers that do not exist, and are not free either.
void ReserveVlans(const TableDelta& delta, TargetTables& tables) {
  for (const auto& [vlan, name] : delta.vlans) tables.vlans.insert(vlan);
  for (const auto& [port, vlans] : tables.trunks) {
    if (!delta.access_vlans.contains(port)) tables.vlans.insert(vlans.begin(), vlans.end());
  }
}

// Uses one that is empty, or adds a new one to the delta.
absl::StatusOr<VlanId> ParkAlone(const std::string& port, VlanId highest, TargetTables& tables,
                                 TableDelta& delta) {
  for (auto& [vlan, parking] : tables.parking) {
    if (parking.suspended || parking.ports.size() > parking.ports.count(port)) continue;
    parking.ports = {port};
    return vlan;
  }
  ASSIGN_OR_RETURN(const VlanId vlan, FindFreeVlan(highest, tables));
  tables.vlans.insert(vlan);
  tables.parking[vlan].ports = {port};
  delta.vlans[vlan] = fmt::format("{}{}", kAlonePrefix, vlan);
  return vlan;
}

bool Holds(const gnmi::Notification& notification, oc::Field field, const oc::Keys& keys,
           const oc::Value& value) {
  return std::ranges::any_of(oc::ReadableLeaves(notification), [&](const oc::LeafValue& leaf) {
    return leaf.location.node->leaf->field == field && leaf.location.keys == keys &&
           leaf.value == value;
  });
}

}  // namespace

absl::Status Writer::Write(TableDelta delta, TargetTables tables, const Set& set) {
  if (const std::string why = support_.WhyUnusable(); !why.empty()) {
    return absl::FailedPreconditionError(why);
  }
  const auto* address = FirstAdded(delta.static_macs);
  if (address != nullptr && !support_.Configures(kMacPort)) {
    return absl::UnimplementedError("its MAC table cannot be configured");
  }
  ReserveVlans(delta, tables);
  RETURN_IF_ERROR(VacateParking(delta, tables, set));
  RETURN_IF_ERROR(ParkLeavers(delta, tables, set));
  const absl::Status status = Send(delta, tables.instance, set);
  const bool takes_addresses = tables.has_static_macs || proven_.contains(kMacPort);
  if (address != nullptr && !takes_addresses && MayLackAPath(status)) {
    return absl::UnimplementedError(status.message());
  }
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(CheckVlans(delta, tables.instance));
  if (address == nullptr) return absl::OkStatus();

  ASSIGN_OR_RETURN(const bool shown,
                   Shows(kMacPort, oc::MacKeys(tables.instance, address->first), *address->second));
  if (!shown) return absl::UnimplementedError("it ignores them");
  return StopLearning(tables, set);
}

absl::Status Writer::Send(const TableDelta& delta, const std::string& instance, const Set& set) {
  return set([&](gnmi::SetRequest& request) { FillSet(capabilities_, instance, delta, request); });
}

// The manager does not see parking VLANs, and may give the number of one to a vPod. Its ports move
// first, in a Set of their own: a switch programs its ASIC one step at a time.
absl::Status Writer::VacateParking(const TableDelta& delta, TargetTables& tables, const Set& set) {
  TableDelta moves;
  for (const auto& [vlan, name] : delta.vlans) {
    const auto taken = tables.parking.extract(vlan);
    if (!taken) continue;
    for (const std::string& port : taken.mapped().ports) moves.access_vlans[port] = std::nullopt;
  }
  if (moves.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(ParkLeavers(moves, tables, set));
  return Send(moves, tables.instance, set);
}

absl::Status Writer::ParkLeavers(TableDelta& delta, TargetTables& tables, const Set& set) {
  for (auto& [port, vlan] : delta.access_vlans) {
    if (vlan) continue;
    ASSIGN_OR_RETURN(vlan, FindOrMakeSuspendedVlan(tables, set));
    if (vlan) continue;
    ASSIGN_OR_RETURN(vlan, ParkAlone(port, highest_vlan_, tables, delta));
  }
  return absl::OkStatus();
}

// In a Set of its own, so that no port is ever in one that the target has left active.
absl::StatusOr<std::optional<VlanId>> Writer::FindOrMakeSuspendedVlan(TargetTables& tables,
                                                                      const Set& set) {
  if (cannot_suspend_ || !support_.ShowsState(kVlanStatus)) return std::nullopt;
  for (const auto& [vlan, parking] : tables.parking) {
    if (parking.suspended) return vlan;
  }
  ASSIGN_OR_RETURN(const VlanId vlan, FindFreeVlan(highest_vlan_, tables));
  const absl::Status made = set([&](gnmi::SetRequest& request) {
    FillSuspendedVlan(capabilities_, tables.instance, vlan, request);
  });
  if (made.ok()) {
    ASSIGN_OR_RETURN(const bool suspended,
                     Shows(kVlanStatus, oc::VlanKeys(tables.instance, vlan), "SUSPENDED"));
    if (suspended) {
      tables.vlans.insert(vlan);
      tables.parking[vlan].suspended = true;
      return vlan;
    }
    RETURN_IF_ERROR(OutcomeUnknown(Send({.vlans = {{vlan, std::nullopt}}}, tables.instance, set)));
  } else if (!switches::IsRefusal(made) || proven_.contains(kVlanStatus)) {
    return made;
  }
  cannot_suspend_ = true;
  return std::nullopt;
}

absl::Status Writer::CheckVlans(const TableDelta& delta, const std::string& instance) {
  bool shown = true;
  if (const auto* vlan = FirstAdded(delta.vlans)) {
    ASSIGN_OR_RETURN(
        shown, Shows(kVlanId, oc::VlanKeys(instance, vlan->first), uint64_t{vlan->first.value()}));
  }
  if (const auto* port = FirstAdded(delta.access_vlans); shown && port != nullptr) {
    ASSIGN_OR_RETURN(shown, Shows(kAccessVlan, {port->first}, uint64_t{port->second->value()}));
  }
  if (shown) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "it has no OpenConfig VLANs: it accepts them, and shows none; use a switch that has them");
}

// A switch that learns would let one member draw another's frames to itself. If this one cannot
// stop, its warning stays.
absl::Status Writer::StopLearning(const TargetTables& tables, const Set& set) {
  if (!tables.learns || !support_.Configures(kMacLearning)) return absl::OkStatus();
  const absl::Status status = set(
      [&](gnmi::SetRequest& request) { FillNoLearning(capabilities_, tables.instance, request); });
  return switches::IsRefusal(status) ? absl::OkStatus() : OutcomeUnknown(status);
}

absl::StatusOr<bool> Writer::Shows(oc::Field field, const oc::Keys& keys, const oc::Value& value) {
  if (proven_.contains(field)) return true;
  // Config comes first. State may follow much later, and a MAC's port there may have been learnt.
  // But only state tells that a VLAN is suspended, and not merely meant to be.
  const std::vector<LeafSupport> leaves = support_.Served(field);
  const LeafSupport& leaf = field == kVlanStatus ? leaves.back() : leaves.front();
  const switches::Timing& timing = connection_.timing();
  const gnmi::SubscribeRequest request = MakeStream(support_.encoding, {&leaf, 1}, timing, keys);
  // The cache that it answers from may lag behind a Set.
  const auto deadline = std::chrono::steady_clock::now() + timing.poll_interval;
  for (bool last = false; !last; std::this_thread::sleep_for(timing.confirm_interval)) {
    last = std::chrono::steady_clock::now() > deadline;
    const absl::Status read =
        switches::ReadUntilSync(connection_, request, [&](const gnmi::Notification& notification) {
          if (Holds(notification, field, keys, value)) proven_.insert(field);
          return absl::OkStatus();
        });
    if (proven_.contains(field)) return true;
    if (!switches::IsRefusal(read)) RETURN_IF_ERROR(OutcomeUnknown(read));
  }
  return false;
}

}  // namespace ualink::openconfig

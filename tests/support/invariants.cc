// SPDX-License-Identifier: Apache-2.0
#include "tests/support/invariants.h"

#include <stdexcept>

#include "daemon/fabric/model/tables.h"

namespace ualink {
namespace {

bool IsMember(const Testbed& bed, int accelerator, VpodId vpod) {
  const auto found = bed.disk.vpods.find(vpod);
  return found != bed.disk.vpods.end() &&
         found->second.members.contains(AcceleratorId(static_cast<uint16_t>(accelerator)));
}

void CheckOnlyMembersHadTheKey(const Testbed& bed, const VpodView& vpod) {
  const KeyId key = vpod.record.encryption->keys.sending;
  Require(vpod.key_pending.empty(), vpod.record.name + " still waits for a key");
  for (int accelerator = 0; accelerator < bed.devices().rack().accelerators(); ++accelerator) {
    Require(
        IsMember(bed, accelerator, vpod.id) == bed.devices().keys_given(accelerator).contains(key),
        fmt::format("the key of {} is wrong on accelerator {}", vpod.record.name, accelerator));
  }
}

}  // namespace

void Require(bool holds, const std::string& message) {
  if (!holds) throw std::runtime_error(message);
}

void RecordChange(ExpectedVpods& expected, const Plan& plan) {
  for (const Difference& difference : plan.differences) {
    IdSet& members = expected[difference.vpod];
    members.insert(difference.added.begin(), difference.added.end());
    for (AcceleratorId id : difference.removed) members.erase(id);
    if (difference.kind == DifferenceKind::kDelete) expected.erase(difference.vpod);
  }
}

void CheckIsolation(const Testbed& bed, const std::function<bool(const Path&)>& excused) {
  const SimulatedRack& devices = bed.devices();
  std::vector<VpodId> part_of;
  for (int accelerator = 0; accelerator < devices.rack().accelerators(); ++accelerator) {
    const auto& config = devices.config(accelerator);
    part_of.push_back(config && config->fabric == FabricId(1) ? config->vpod : kNoVpod);
  }
  for (const Path& path : FindPaths(devices)) {
    if (excused(path)) continue;
    VpodId& vpod = part_of[path.from];
    if (vpod == kNoVpod) vpod = path.vpod;
    if (vpod == path.vpod) continue;
    Require(false, fmt::format("accelerator {} of vpod {} reaches {} of vpod {} through switch {}",
                               path.from, vpod, path.to, path.vpod, path.switch_index));
  }
}

void CheckVlans(const Testbed& bed) {
  if (bed.disk.fabric.ownership == Ownership::kRestored) return;
  for (int index = 0; index < bed.devices().rack().switches(); ++index) {
    const auto& vlans = bed.devices().tables(index).vlans;
    for (const auto& [id, vpod] : bed.disk.vpods) {
      const auto found = vlans.find(vpod.vlan);
      if (found == vlans.end() || !vpod.live()) continue;
      if (VpodOfVlanName(bed.disk.fabric.id, found->second).value_or(id) == id) continue;
      Require(false, fmt::format("{} got VLAN {}, which switch {} still holds as {}", vpod.name,
                                 vpod.vlan, index, found->second));
    }
  }
}

void CheckNothingInTheClear(const Testbed& bed) {
  for (int accelerator = 0; accelerator < bed.devices().rack().accelerators(); ++accelerator) {
    const auto& config = bed.devices().config(accelerator);
    if (!config || config->keys || config->fabric != bed.disk.fabric.id) continue;
    const auto vpod = bed.disk.vpods.find(config->vpod);
    if (vpod == bed.disk.vpods.end() || !vpod->second.encryption) continue;
    Require(false, fmt::format("accelerator {} sends in the clear", accelerator));
  }
}

void CheckStillInUse(const Testbed& bed, const InUse& in_use) {
  for (const auto& [accelerator, vpod] : in_use.jobs) {
    const auto& config = bed.devices().config(accelerator);
    if (config && config->vpod == vpod) continue;
    Require(false, fmt::format("the job on accelerator {} was cut without force", accelerator));
  }
  for (const auto& [index, vlan] : in_use.own_vlans) {
    const auto& vlans = bed.devices().tables(index).vlans;
    if (vlans.contains(vlan) && vlans.at(vlan) == kOwnVlanName) continue;
    Require(false, fmt::format("switch {} lost its own VLAN {}", index, vlan));
  }
}

void CheckHealthIsTrue(const Testbed& bed, const std::function<bool(const Path&)>& works) {
  std::map<VpodId, size_t> paths;
  for (const Path& path : FindPaths(bed.devices())) {
    paths[path.vpod] += path.in_use && works(path) && IsMember(bed, path.from, path.vpod) &&
                        IsMember(bed, path.to, path.vpod);
  }
  for (const auto& [name, vpod] : bed.snapshot().vpods) {
    const size_t members = vpod->record.members.size();
    const size_t all = members * (members - 1) * bed.devices().rack().ports_per_accelerator();
    if (!vpod->record.live() || paths[vpod->id] >= all) continue;
    Require(
        vpod->health != VpodHealth::kHealthy && DomainHealth(bed.snapshot()) != Health::kHealthy,
        fmt::format("{} is called healthy with {} of {} paths", name, paths[vpod->id], all));
  }
}

void CheckConverged(const Testbed& bed, const ExpectedVpods& expected) {
  const Snapshot& snapshot = bed.snapshot();
  const Rack& rack = bed.devices().rack();
  Require(snapshot.settled() && snapshot.unreachable.empty() && snapshot.kept_out.empty(),
          "the repaired rack is not settled: " + snapshot.writes_held() +
              (snapshot.pending.empty() ? "" : snapshot.pending[0].why.Text()));
  Require(snapshot.vpods.size() == expected.size() && bed.disk.vpods.size() == expected.size(),
          "the vpods are not those that were acknowledged");
  size_t paths = 0;
  size_t addresses = 0;
  size_t vlans = 0;
  std::map<VlanId, uint16_t> reduce_slots;
  for (const auto& [name, members] : expected) {
    const VpodView& view = *snapshot.vpods.at(name);
    Require(view.accelerators == members && view.state == VpodState::kReady &&
                view.health == VpodHealth::kHealthy,
            name + " is not whole: " + view.detail);
    if (view.record.encryption && !members.empty()) CheckOnlyMembersHadTheKey(bed, view);
    addresses += members.size() * rack.ports_per_accelerator();
    paths += members.size() * (members.size() - 1) * rack.ports_per_accelerator();
    vlans += !members.empty();
    if (view.record.reduce && !view.record.encryption && !members.empty())
      reduce_slots[view.record.vlan] = Settings().reduce_slots_per_vpod;
  }
  for (const Path& path : FindPaths(bed.devices())) {
    Require(IsMember(bed, path.from, path.vpod) && IsMember(bed, path.to, path.vpod),
            "a path is left over");
    paths -= path.in_use;
  }
  for (int index = 0; index < rack.switches(); ++index) {
    const SimulatedRack::Tables& tables = bed.devices().tables(index);
    Require(tables.vlans.size() == vlans, "a VLAN is left over");
    Require(tables.reduce_slots == reduce_slots, "an engine does not hold exactly the grants");
    addresses -= tables.static_macs.size();
  }
  Require(paths == 0 && addresses == 0, "the devices do not hold exactly the vpods' paths");

  Require(bed.disk.events.size() == snapshot.events.size(), "an event is not stored");
  EventRevision last = bed.disk.events.begin()->first;
  for (const auto& [revision, event] : bed.disk.events) {
    const bool new_epoch =
        event.kind == EventKind::kStateRestored || event.kind == EventKind::kStateAdopted;
    Require(revision <= last.Next() || new_epoch, "the events have a gap");
    last = revision;
  }
}

}  // namespace ualink

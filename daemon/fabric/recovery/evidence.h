// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Who was in a vPod at one revision.
struct Membership {
  Revision revision;
  MemberSet members;
};

// What the devices and the stored state say of one vPod.
struct VpodEvidence {
  std::string name;
  std::optional<Membership> newest;
  MemberSet ever_listed;
  std::map<VlanId, size_t> vlans;  // To the number of switches that have it under this vPod's name.
  const VpodRecord* stored = nullptr;
  Members holders;
  std::optional<VlanId> unnamed_vlan;

  void Add(const Membership& membership) {
    ever_listed |= membership.members;
    if (!newest || membership.revision > newest->revision) newest = membership;
    // Members are granted one by one, with no new revision.
    if (membership.revision == newest->revision) newest->members |= membership.members;
  }

  std::optional<VlanId> vlan() const {
    if (vlans.empty()) return stored ? std::optional(stored->vlan) : unnamed_vlan;
    return std::ranges::max_element(vlans, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }
};

// Collects what each device says about the vPods, and decides whom to believe.
//
// No one device can be believed: it may have missed a change while it was out of reach, or have
// lost power since. So an accelerator is a member only if the newest list of members that anybody
// holds has it, it holds nothing newer that says otherwise, and most of its switch ports agree.
class RackEvidence {
 public:
  explicit RackEvidence(const Model& model);

  // The state that most accelerators are configured by.
  FabricId fabric() const { return fabric_; }
  Revision latest_revision() const { return latest_revision_; }
  const std::map<VpodId, VpodEvidence>& vpods() const { return vpods_; }
  const MemberSet& known_ids() const { return known_; }
  size_t voters() const { return voters_.size(); }
  // Another manager's vPod that can be kept.
  bool IsForeign(VpodId vpod) const { return foreign_.contains(vpod); }

  // Its applied configuration, if that is from fabric(), or of a foreign vPod that is kept.
  const AcceleratorConfig* ConfigOf(const Accelerator& accelerator) const;
  AcceleratorId IdOf(const Accelerator& accelerator) const;
  std::optional<VpodId> VpodAt(const SwitchPort& port) const;
  // Whether most of its switch ports are in the vPod's VLAN. Empty if no switch has a vote.
  std::optional<bool> SwitchesCarry(const Accelerator& accelerator, VpodId vpod) const;
  bool IsMember(const Accelerator& accelerator, VpodId vpod, const Membership& membership) const;

 private:
  void ReadAccelerators();
  void ReadSwitches();
  void ReadStored();
  void ReadUnnamedVlans();
  std::optional<VpodId> VpodOfVlan(const Switch& device, VlanId vlan) const;

  const Model& model_;
  const FabricId fabric_;
  std::map<VpodId, Members> foreign_;
  Revision latest_revision_;
  bool ids_from_devices_ = true;
  bool any_configured_ = false;
  MemberSet known_;
  std::map<VpodId, VpodEvidence> vpods_;
  std::set<const Switch*> voters_;
  // The VLANs that are named after a vPod of fabric().
  std::map<std::pair<SwitchPosition, VlanId>, VpodId> named_vlans_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/recovery/recovered_state.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/planes.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/plan/change_set.h"
#include "daemon/fabric/plan/tenancy.h"
#include "daemon/fabric/recovery/evidence.h"
#include "daemon/fabric/recovery/foreign_vpods.h"

namespace ualink {
namespace {

// Turns the evidence into records, and lists the devices that have not been read.
class StateRebuilder {
 public:
  explicit StateRebuilder(const Model& model)
      : model_(model), rack_(model), recovered_{IntentOf(model)} {}

  RecoveredState Run() && {
    FabricRecord& fabric = recovered_.intent.fabric;
    fabric.id = rack_.fabric();
    fabric.revision = std::max(fabric.revision, rack_.latest_revision());
    recovered_.intent.vpods.clear();
    for (const auto& [id, evidence] : rack_.vpods()) {
      if (!evidence.unnamed_vlan) continue;
      for (auto& [position, record] : recovered_.intent.switches)
        record.foreign_vlans.erase(*evidence.unnamed_vlan);
    }
    for (const auto& [id, accelerator] : model_.accelerators) {
      Assign(accelerator);
      RecoverIdAndPlanes(accelerator);
      if (!model_.gate.matches_rack()) DropOutdatedDrains(accelerator);
    }
    FinishRecords();
    RecoverTenantsOfNodes();
    AssignVlans();
    FindMissing();
    AddTakeoverLosses(model_, recovered_);
    return std::move(recovered_);
  }

 private:
  // Whoever is no member, but may still be let in by somebody, becomes a leaver.
  void Assign(const Accelerator& accelerator) {
    const AcceleratorId id = rack_.IdOf(accelerator);
    VpodId member_of = kNoVpod;
    VpodId listed_by = kNoVpod;
    for (const auto& [vpod, evidence] : rack_.vpods()) {
      if (!evidence.ever_listed[id.value()]) continue;
      listed_by = vpod;
      if (rack_.IsMember(accelerator, vpod, *evidence.newest) &&
          (member_of == kNoVpod ||
           evidence.newest->revision > rack_.vpods().at(member_of).newest->revision)) {
        member_of = vpod;
      }
    }
    const AcceleratorConfig* config = rack_.ConfigOf(accelerator);
    const VpodId applied = config ? config->vpod : kNoVpod;
    const VpodId left = applied != kNoVpod || member_of != kNoVpod ? applied : listed_by;
    if (member_of != kNoVpod) recovered_.intent.vpods[member_of].members.insert(id);
    if (left != kNoVpod && left != member_of) recovered_.intent.vpods[left].leavers.insert(id);
  }

  // Lanes follow port order only until a cable is moved, and a new lane would be a new address.
  void RecoverIdAndPlanes(const Accelerator& accelerator) {
    std::vector<AcceleratorRecord>& records =
        recovered_.intent.nodes.at(accelerator.node->slot).accelerators;
    AcceleratorRecord& record =
        *std::ranges::find(records, accelerator.index, &AcceleratorRecord::index);
    record.id = rack_.IdOf(accelerator);
    const AcceleratorConfig* config = rack_.ConfigOf(accelerator);
    std::set<PlaneId> taken;
    for (size_t i = 0; i < record.ports.size(); ++i) {
      const SwitchPort* far = accelerator.ports[i].far;
      std::optional<PlaneId>& plane = record.ports[i].plane;
      if (config) plane = i < config->ports.size() ? config->ports[i].plane : std::nullopt;
      if (!far || !plane || SwitchOf(*plane) != far->owner->position ||
          !taken.insert(*plane).second) {
        plane.reset();
      }
    }
    for (size_t i = 0; i < record.ports.size(); ++i) {
      const SwitchPort* far = accelerator.ports[i].far;
      PortRecord& port = record.ports[i];
      if (far && !port.plane) {
        port.plane = FirstFreePlane(far->owner->position,
                                    [&](PlaneId plane) { return taken.contains(plane); });
        if (port.plane) taken.insert(*port.plane);
      }
      port.switch_port = port.plane ? far->seen.name : "";
    }
  }

  // A drain that was lifted since would take away paths that traffic may now depend on. A vPod that
  // tests parts uses drained links, and so proves nothing.
  void DropOutdatedDrains(const Accelerator& accelerator) {
    const AcceleratorConfig* config = rack_.ConfigOf(accelerator);
    if (!config || config->vpod == kNoVpod) return;
    const auto stored = model_.vpods.find(config->vpod);
    const VpodRecord* known =
        stored == model_.vpods.end() ? FindReplaced(config->vpod) : &*stored->second.record;
    if (known && !known->tests.empty()) return;
    for (size_t i = 0; i < std::min(config->ports.size(), accelerator.ports.size()); ++i) {
      if (!config->ports[i].plane || config->ports[i].drained) continue;
      const LinkPlace place = accelerator.ports[i].place();
      for (const PartKind kind : kPartKinds) {
        const std::optional<PartId> part = place.Part(kind);
        // The nodes may have yet to hear of one that was in force until the restore.
        if (part && !(ReplacedIsCurrent() && model_.replaced->drains.contains(*part)))
          recovered_.intent.drains.erase(*part);
      }
    }
  }

  // Whether a restore has replaced a state that knew all that the devices do.
  bool ReplacedIsCurrent() const {
    return model_.replaced && model_.replaced->fabric.id == rack_.fabric() &&
           model_.replaced->fabric.revision >= rack_.latest_revision();
  }

  // No device shows who last had an idle node, nor whether it has been cleaned since.
  void RecoverTenantsOfNodes() {
    if (model_.gate.matches_rack() || ReplacedIsCurrent()) return;
    std::map<NodeSlot, NodeRecord>& nodes = recovered_.intent.nodes;
    std::map<AcceleratorId, const VpodRecord*> vpod_of;
    for (const auto& [id, vpod] : recovered_.intent.vpods) {
      for (const AcceleratorId member : vpod.members) vpod_of[member] = &vpod;
    }
    for (auto& [slot, node] : nodes) {
      bool idle = true;
      for (const AcceleratorRecord& accelerator : node.accelerators) {
        const auto vpod = vpod_of.find(accelerator.id);
        if (vpod == vpod_of.end() || !vpod->second->tests.empty()) continue;
        idle = false;
        if (!vpod->second->tenant.empty()) node.tenant = vpod->second->tenant;
      }
      if (idle && PassesBetweenTenants(model_, model_.nodes.at(slot))) node.tenant = kUnknownTenant;
    }
  }

  // A vPod that is newer than a restored backup still has its labels in the state before.
  const VpodRecord* FindReplaced(VpodId id) const {
    const Intent* replaced = model_.replaced.get();
    const bool has_it = replaced && replaced->fabric.id == rack_.fabric() && !rack_.IsForeign(id) &&
                        replaced->vpods.contains(id);
    return has_it ? &replaced->vpods.at(id) : nullptr;
  }

  void FinishRecords() {
    std::map<VpodId, VpodRecord>& records = recovered_.intent.vpods;
    VpodId& next_vpod = recovered_.intent.fabric.next_vpod;
    std::set<std::string> names;
    // Of two with one name, ours keeps it, or else the newer.
    std::vector<VpodId> ids;
    for (const auto& [id, evidence] : rack_.vpods()) ids.push_back(id);
    std::ranges::sort(ids, std::greater(),
                      [&](VpodId id) { return std::pair(!rack_.IsForeign(id), id); });
    for (const VpodId id : ids) {
      const VpodEvidence& evidence = rack_.vpods().at(id);
      next_vpod = std::max(next_vpod, id.Next());
      VpodRecord& record = records[id];
      const VpodRecord* stored = evidence.stored;
      const bool kept_empty =
          stored && stored->live() && stored->members.empty() && !names.contains(evidence.name);
      record.phase =
          record.members.empty() && !kept_empty ? VpodPhase::kRetired : VpodPhase::kChanging;
      record.name = IsValidName(evidence.name) ? evidence.name : fmt::format("vpod-{}", id);
      for (int copy = 2; record.live() && !names.insert(record.name).second; ++copy) {
        record.name = fmt::format("vpod-{}-{}", id, copy);
      }
      const VpodRecord* known = stored ? stored : FindReplaced(id);
      record.created = known ? known->created : model_.WallTime();
      if (known) {
        record.labels = known->labels;
        record.floor = known->floor;
        record.tenant = known->tenant;
        record.tests = known->tests;
        record.reduce = known->reduce;
        std::ranges::set_intersection(known->joiners, record.members,
                                      std::inserter(record.joiners, record.joiners.end()));
        if (known->encryption) record.encryption.emplace();
      } else {
        recovered_.unknown.insert(id);
        record.reduce = std::ranges::any_of(model_.switches, [&](const auto& entry) {
          return SlotsOf(entry.second, evidence.vlan().value_or(VlanId())) != 0;
        });
      }
      if (rack_.IsForeign(id)) record.adopted_from = evidence.holders.front()->applied->fabric;
      RecoverMetadata(id, record);
    }
  }

  // Recovers the tenant and the keys from the members; the latest write wins. Their present key
  // stays in use, but a new one is due, because former members may have it.
  void RecoverMetadata(VpodId vpod, VpodRecord& record) const {
    std::map<Stamp, const AcceleratorConfig*> configs;
    for (const auto& [id, accelerator] : model_.accelerators) {
      const AcceleratorConfig* config = rack_.ConfigOf(accelerator);
      if (config && config->vpod == vpod && record.members.contains(config->id)) {
        configs[config->stamp] = config;
      }
    }
    for (const auto& [stamp, config] : configs) {
      record.tenant = IsValidName(config->tenant) ? config->tenant : "";
      if (!config->keys) continue;
      if (!record.encryption) record.encryption.emplace();
      KeySlots& keys = record.encryption->keys;
      const KeyId sending = config->keys->sending;
      if (!config->keys->Has(sending)) continue;
      keys.sending = keys.slots[config->keys->slots[0] == sending ? 0 : 1] = sending;
    }
  }

  // A VLAN goes to the vPod that the switches have it for, before one that a backup has it for.
  void AssignVlans() {
    std::map<VpodId, VpodRecord>& records = recovered_.intent.vpods;
    std::vector<VpodId> ids;
    for (const auto& [id, record] : records) ids.push_back(id);
    std::ranges::stable_sort(ids, {}, [&](VpodId id) {
      return std::pair(rack_.vpods().at(id).vlans.empty() && !rack_.vpods().at(id).unnamed_vlan,
                       !records.at(id).live());
    });
    std::set<VlanId> vlans;
    for (const VpodId id : ids) {
      const std::optional<VlanId> vlan = rack_.vpods().at(id).vlan();
      if (vlan && vlans.insert(*vlan).second) records.at(id).vlan = *vlan;
    }
    for (auto& [id, record] : records) {
      if (!record.live() || record.vlan != VlanId()) continue;
      const std::optional<VlanId> vlan = ChooseVlan(model_, id, vlans);
      if (!vlan) {
        if (!record.members.empty())
          AddUnreadLoss("no VLAN is free for vpod " + Quoted(record.name));
        record.leavers.merge(record.members);
        record.members.clear();
        record.phase = VpodPhase::kRetired;
      }
      vlans.insert(record.vlan = vlan.value_or(VlanId()));
    }
  }

  void AddUnreadLoss(const std::string& what) {
    recovered_.losses.push_back({.kind = LossKind::kUnread,
                                 .detail = "what has not been read is cut off: " + what,
                                 .remedy = "wait for that"});
  }

  void FindMissing() {
    if (model_.accelerators.empty()) AddUnreadLoss("no node has dialled in");
    for (const auto& [slot, node] : model_.nodes) {
      if (node.contact == Contact::kAwaited)
        AddUnreadLoss(node.record->name + " has not dialled in yet");
    }
    for (const auto& [address, endpoint] : model_.endpoints) {
      if ((endpoint.admitted ? endpoint.admitted->contact : endpoint.contact) ==
          Contact::kAwaited) {
        AddUnreadLoss(fmt::format("the switch at {} has not answered yet", address));
      }
    }
    std::map<std::string, std::vector<std::string>> missing_links;  // By vPod.
    for (const auto& [id, accelerator] : model_.accelerators) {
      FindMissingLinks(accelerator, missing_links);
      if (!accelerator.reported && !accelerator.dead()) FindUnreadMember(accelerator);
    }
    for (const auto& [vpod, links] : missing_links) {
      AddUnreadLoss(
          fmt::format("no switch has confirmed {} of the links that carry vpod {}, such as {}",
                      links.size(), Quoted(vpod), links.front()));
    }
    for (const auto& [id, evidence] : rack_.vpods()) {
      const MemberSet unknown =
          evidence.newest ? evidence.newest->members & ~rack_.known_ids() : MemberSet();
      if (unknown.any() && recovered_.intent.vpods.at(id).live()) {
        AddUnreadLoss(fmt::format("vpod {} has {} members whose nodes have not dialled in",
                                  Quoted(evidence.name), unknown.count()));
      }
      if (!evidence.newest && 2 * evidence.vlans.at(*evidence.vlan()) > rack_.voters()) {
        AddUnreadLoss(fmt::format(
            "the switches carry a vpod in VLAN {}, and none of its nodes has dialled in",
            *evidence.vlan()));
      }
    }
  }

  void FindUnreadMember(const Accelerator& accelerator) {
    std::set<VpodId> vpods;
    for (const Port& port : accelerator.ports) {
      if (const auto vpod = port.far ? rack_.VpodAt(*port.far) : std::nullopt) vpods.insert(*vpod);
    }
    for (const VpodId vpod : vpods) {
      if (rack_.vpods().contains(vpod) && rack_.SwitchesCarry(accelerator, vpod) == true &&
          !recovered_.intent.vpods.at(vpod).members.contains(accelerator.id)) {
        AddUnreadLoss(
            fmt::format("the switches carry a vpod for accelerator {}, and {} does not report it",
                        accelerator.id, accelerator.node->record->name));
      }
    }
  }

  void FindMissingLinks(const Accelerator& accelerator,
                        std::map<std::string, std::vector<std::string>>& links) const {
    const AcceleratorConfig* config = rack_.ConfigOf(accelerator);
    if (!config || config->vpod == kNoVpod) return;
    for (size_t i = 0; i < std::min(config->ports.size(), accelerator.ports.size()); ++i) {
      const Port& port = accelerator.ports[i];
      if (!config->ports[i].plane || !port.seen.carrier || port.far) continue;
      links[config->vpod_name].push_back(fmt::format("{}/{}", accelerator.id, i));
    }
  }

  const Model& model_;
  const RackEvidence rack_;
  RecoveredState recovered_;
};

}  // namespace

RecoveredState RecoverState(const Model& model) { return StateRebuilder(model).Run(); }

}  // namespace ualink

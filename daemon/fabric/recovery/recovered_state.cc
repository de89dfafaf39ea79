// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/recovery/recovered_state.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/planes.h"
#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/plan/change_set.h"
#include "daemon/fabric/recovery/foreign_vpods.h"
#include "daemon/fabric/sync/desired.h"

namespace ualink {
namespace {

// Counters go on from the highest that a device holds, so one that is made up must leave room.
constexpr Revision kHighestBelievableRevision{uint64_t{1} << 52};
constexpr VpodId kHighestBelievableVpod{uint32_t{1} << 31};

// Who was in a vPod at one revision.
struct Roster {
  Revision revision;
  MemberSet members;
};

struct Evidence {
  std::string name;
  std::optional<Roster> newest;
  MemberSet ever_listed;
  std::map<VlanId, size_t> vlans;  // To the number of switches that have it under this vPod's name.
  const VpodRecord* stored = nullptr;
  Members holders;
  std::optional<VlanId> unnamed_vlan;

  void Add(const Roster& roster) {
    ever_listed |= roster.members;
    if (!newest || roster.revision > newest->revision) newest = roster;
    // Members are granted one by one, with no new revision.
    if (roster.revision == newest->revision) newest->members |= roster.members;
  }

  std::optional<VlanId> vlan() const {
    if (vlans.empty()) return stored ? std::optional(stored->vlan) : unnamed_vlan;
    return std::ranges::max_element(vlans, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }
};

MemberSet Bits(const IdSet& ids) {
  MemberSet bits;
  for (AcceleratorId id : ids) bits.set(id.value());
  return bits;
}

// The state that most accelerators hold. One without vPods counts only against a new state: it
// may itself be a new one, which a backup has just replaced.
FabricId ChooseFabric(const Model& model) {
  std::map<FabricId, size_t> holders;
  std::set<FabricId> candidates;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (!accelerator.reported || !accelerator.held) continue;
    ++holders[accelerator.held->fabric];
    if (accelerator.held->vpod != kNoVpod || model.fabric.ownership == Ownership::kNew) {
      candidates.insert(accelerator.held->fabric);
    }
  }
  FabricId chosen = model.fabric.id;
  for (FabricId fabric : candidates) {
    if (fabric != FabricId() && holders[fabric] > holders[chosen]) chosen = fabric;
  }
  return chosen;
}

class Surveyor {
 public:
  explicit Surveyor(const Model& model)
      : model_(model),
        fabric_(ChooseFabric(model)),
        foreign_(FindWholeForeignVpods(model, fabric_)),
        survey_{IntentOf(model)} {}

  Survey Run() && {
    survey_.intent.fabric.id = fabric_;
    survey_.intent.vpods.clear();
    ReadAccelerators();
    ReadSwitches();
    if (fabric_ == model_.fabric.id) ReadStored();
    ReadUnnamedVlans();
    for (const auto& [id, accelerator] : model_.accelerators) {
      Assign(accelerator);
      TakeIdAndPlanes(accelerator);
      if (!model_.gate.matches_rack()) DropOutdatedDrains(accelerator);
    }
    FinishRecords();
    AssignVlans();
    FindMissing();
    AddTakeoverLosses(model_, survey_);
    return std::move(survey_);
  }

 private:
  // What it holds, if that is the chosen state's work, or a vPod that is kept.
  const AcceleratorConfig* ConfigOf(const Accelerator& accelerator) const {
    const auto& held = accelerator.held;
    const bool ours = accelerator.reported && held &&
                      (held->fabric == fabric_ || foreign_.contains(held->vpod)) &&
                      held->revision <= kHighestBelievableRevision &&
                      held->vpod <= kHighestBelievableVpod;
    return ours && (ids_from_devices_ || held->id == accelerator.id) ? &*held : nullptr;
  }

  AcceleratorId IdOf(const Accelerator& accelerator) const {
    const AcceleratorConfig* config = ConfigOf(accelerator);
    return config ? config->id : accelerator.id;
  }

  void ReadAccelerators() {
    // If two would have one ID, their positions decide.
    for (const auto& [id, accelerator] : model_.accelerators) known_.set(IdOf(accelerator).value());
    ids_from_devices_ = known_.count() == model_.accelerators.size();
    std::erase_if(foreign_, [&](const auto& entry) {
      return !std::ranges::all_of(entry.second,
                                  [&](const Accelerator* member) { return ConfigOf(*member); });
    });
    // Those of a vPod that is not kept after all have their positions' IDs again.
    known_.reset();
    for (const auto& [id, accelerator] : model_.accelerators) known_.set(IdOf(accelerator).value());
    if (known_.count() != model_.accelerators.size()) {
      ids_from_devices_ = false;
      foreign_.clear();
    }
    known_.reset();
    Revision& latest = survey_.intent.fabric.revision;
    for (const auto& [id, accelerator] : model_.accelerators) {
      known_.set(IdOf(accelerator).value());
      const AcceleratorConfig* config = ConfigOf(accelerator);
      if (!config) continue;
      any_configured_ = true;
      if (config->fabric == fabric_) latest = std::max(latest, config->revision);
      if (config->vpod == kNoVpod) continue;
      Evidence& evidence = evidence_[config->vpod];
      evidence.name = config->vpod_name;
      evidence.Add({config->revision, config->members});
      evidence.holders.push_back(&accelerator);
    }
  }

  void ReadSwitches() {
    for (const auto& [position, device] : model_.switches) {
      // One that has lost power since it was last written to knows nothing, and gets no say.
      if (device.connected() && any_configured_ && device.term > Term()) witnesses_.insert(&device);
      for (const auto& [vlan, name] : device.vlans) {
        const std::optional<VpodId> vpod = VpodOfVlanName(fabric_, name);
        if (!vpod) continue;
        named_vlans_[{position, vlan}] = *vpod;
        if (!device.connected() || vpod == kNoVpod || !model_.settings.InRange(vlan)) continue;
        ++evidence_[*vpod].vlans[vlan];
        witnesses_.insert(&device);
      }
    }
  }

  void ReadStored() {
    for (const auto& [id, vpod] : model_.vpods) {
      Evidence& evidence = evidence_[id];
      evidence.name = vpod.record.name;
      evidence.stored = &vpod.record;
      evidence.Add({vpod.record.revision, Bits(vpod.record.members)});
      evidence.ever_listed |= Bits(vpod.record.leavers);
    }
  }

  // Another manager does not name a VLAN after its vPod, and some switches keep no names.
  void ReadUnnamedVlans() {
    for (auto& [id, evidence] : evidence_) {
      if (evidence.vlan()) continue;
      const std::optional<VlanId> vlan = FindExclusiveVlan(model_, evidence.holders);
      if (!vlan) continue;
      evidence.unnamed_vlan = vlan;
      for (auto& [position, record] : survey_.intent.switches) record.foreign_vlans.erase(*vlan);
    }
  }

  std::optional<VpodId> VpodOfVlan(const Switch& device, VlanId vlan) const {
    const auto found = named_vlans_.find({device.position, vlan});
    return found == named_vlans_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<VpodId> VpodAt(const SwitchPort& port) const {
    return port.vlan ? VpodOfVlan(*port.owner, *port.vlan) : std::nullopt;
  }

  // Nothing if none of its switches has a say.
  std::optional<bool> SwitchesCarry(const Accelerator& accelerator, VpodId vpod) const {
    const std::optional<VlanId> vlan = evidence_.at(vpod).vlan();
    int ports = 0;
    int carried = 0;
    for (const Port& port : accelerator.ports) {
      if (!port.far || !witnesses_.contains(port.far->owner)) continue;
      const auto& vlans = port.far->owner->vlans;
      const auto held = vlan ? vlans.find(*vlan) : vlans.end();
      // A VLAN that was put back by hand, or adopted, does not have our name.
      const bool has_vlan = held != vlans.end() && (!held->second.starts_with(kVlanNamePrefix) ||
                                                    VpodOfVlan(*port.far->owner, *vlan) == vpod);
      // A link that is not heard is left out of its VLAN.
      if (has_vlan && !port.far->vlan && !Trusted(port)) continue;
      ++ports;
      carried += has_vlan && port.far->vlan == vlan;
    }
    return ports == 0 ? std::nullopt : std::optional(2 * carried > ports);
  }

  bool IsMember(const Accelerator& accelerator, VpodId vpod, const Roster& roster) const {
    if (!roster.members[IdOf(accelerator).value()]) return false;
    const AcceleratorConfig* config = ConfigOf(accelerator);
    const bool holds_it = config && config->vpod == vpod;
    if (foreign_.contains(vpod)) return holds_it;
    if (config && !holds_it && config->revision > roster.revision) return false;
    if (const std::optional<bool> carried = SwitchesCarry(accelerator, vpod)) return *carried;
    // A tenant's node could hide its links, so as to be taken at its word.
    if (config && accelerator.node->certified && !witnesses_.empty()) {
      const VpodRecord* stored = evidence_.at(vpod).stored;
      return holds_it && stored && stored->members.contains(accelerator.id);
    }
    return holds_it || !config;
  }

  // Whoever is no member, but may still be let in by somebody, becomes a leaver.
  void Assign(const Accelerator& accelerator) {
    const AcceleratorId id = IdOf(accelerator);
    VpodId member_of = kNoVpod;
    VpodId listed_by = kNoVpod;
    for (const auto& [vpod, evidence] : evidence_) {
      if (!evidence.ever_listed[id.value()]) continue;
      listed_by = vpod;
      if (IsMember(accelerator, vpod, *evidence.newest) &&
          (member_of == kNoVpod ||
           evidence.newest->revision > evidence_.at(member_of).newest->revision)) {
        member_of = vpod;
      }
    }
    const AcceleratorConfig* config = ConfigOf(accelerator);
    const VpodId held = config ? config->vpod : kNoVpod;
    const VpodId left = held != kNoVpod || member_of != kNoVpod ? held : listed_by;
    if (member_of != kNoVpod) survey_.intent.vpods[member_of].members.insert(id);
    if (left != kNoVpod && left != member_of) survey_.intent.vpods[left].leavers.insert(id);
  }

  // Lanes follow port order only until a cable is moved, and a new lane would be a new address.
  void TakeIdAndPlanes(const Accelerator& accelerator) {
    std::vector<AcceleratorRecord>& records =
        survey_.intent.nodes.at(accelerator.node->slot).accelerators;
    AcceleratorRecord& record =
        *std::ranges::find(records, accelerator.index, &AcceleratorRecord::index);
    record.id = IdOf(accelerator);
    const AcceleratorConfig* config = ConfigOf(accelerator);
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

  // A drain that was lifted since would take away paths that traffic may now depend on.
  void DropOutdatedDrains(const Accelerator& accelerator) {
    const AcceleratorConfig* config = ConfigOf(accelerator);
    if (!config || config->vpod == kNoVpod) return;
    for (size_t i = 0; i < std::min(config->ports.size(), accelerator.ports.size()); ++i) {
      if (!config->ports[i].plane || config->ports[i].drained) continue;
      const LinkPlace place = accelerator.ports[i].place();
      for (const PartKind kind : kPartKinds) {
        if (const std::optional<PartId> part = place.Part(kind)) survey_.intent.drains.erase(*part);
      }
    }
  }

  // A vPod that is newer than a restored backup still has its labels in the state before.
  const VpodRecord* FindReplaced(VpodId id) const {
    const Intent* replaced = model_.replaced.get();
    const bool has_it = replaced && replaced->fabric.id == fabric_ && !foreign_.contains(id) &&
                        replaced->vpods.contains(id);
    return has_it ? &replaced->vpods.at(id) : nullptr;
  }

  void FinishRecords() {
    std::map<VpodId, VpodRecord>& records = survey_.intent.vpods;
    VpodId& next_vpod = survey_.intent.fabric.next_vpod;
    std::set<std::string> names;
    // Of two with one name, ours keeps it, or else the newer.
    std::vector<VpodId> ids;
    for (const auto& [id, evidence] : evidence_) ids.push_back(id);
    std::ranges::sort(ids, std::greater(),
                      [&](VpodId id) { return std::pair(!foreign_.contains(id), id); });
    for (const VpodId id : ids) {
      const Evidence& evidence = evidence_.at(id);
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
      record.created = known ? known->created : model_.now;
      if (known) {
        record.labels = known->labels;
        record.floor = known->floor;
        record.tenant = known->tenant;
        if (known->encryption) record.encryption.emplace();
      } else {
        survey_.unknown.insert(id);
      }
      if (foreign_.contains(id)) record.adopted_from = evidence.holders.front()->held->fabric;
      TakeNotes(id, record);
    }
  }

  // Only members have a say in these, and the latest write has the last. The keys that they send
  // under stay until there is a new one: others may have had them.
  void TakeNotes(VpodId vpod, VpodRecord& record) const {
    std::map<Stamp, const AcceleratorConfig*> configs;
    for (const auto& [id, accelerator] : model_.accelerators) {
      const AcceleratorConfig* config = ConfigOf(accelerator);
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
    std::map<VpodId, VpodRecord>& records = survey_.intent.vpods;
    std::vector<VpodId> ids;
    for (const auto& [id, record] : records) ids.push_back(id);
    std::ranges::stable_sort(ids, {}, [&](VpodId id) {
      return std::pair(evidence_.at(id).vlans.empty() && !evidence_.at(id).unnamed_vlan,
                       !records.at(id).live());
    });
    std::set<VlanId> vlans;
    for (const VpodId id : ids) {
      const std::optional<VlanId> vlan = evidence_.at(id).vlan();
      if (vlan && vlans.insert(*vlan).second) records.at(id).vlan = *vlan;
    }
    for (auto& [id, record] : records) {
      if (!record.live() || record.vlan != VlanId()) continue;
      const std::optional<VlanId> vlan = ChooseVlan(model_, id, vlans);
      if (!vlan) {
        if (!record.members.empty()) Miss("no VLAN is free for vpod " + Quoted(record.name));
        record.leavers.merge(record.members);
        record.members.clear();
        record.phase = VpodPhase::kRetired;
      }
      vlans.insert(record.vlan = vlan.value_or(VlanId()));
    }
  }

  void Miss(const std::string& what) {
    if (!survey_.losses.empty()) return;
    survey_.losses.push_back({.kind = LossKind::kUnread,
                              .detail = "what has not been read is cut off: " + what,
                              .remedy = "wait for that"});
  }

  void FindMissing() {
    if (model_.accelerators.empty()) Miss("no node has dialled in");
    for (const auto& [slot, node] : model_.nodes) {
      if (node.contact == Contact::kAwaited) Miss(node.name + " has not dialled in yet");
    }
    for (const auto& [address, endpoint] : model_.endpoints) {
      if ((endpoint.admitted ? endpoint.admitted->contact : endpoint.contact) ==
          Contact::kAwaited) {
        Miss(fmt::format("the switch at {} has not answered yet", address));
      }
    }
    for (const auto& [id, accelerator] : model_.accelerators) {
      FindMissingLinks(accelerator);
      if (!accelerator.reported && !accelerator.dead()) FindUnreadMember(accelerator);
    }
    for (const auto& [id, evidence] : evidence_) {
      const MemberSet unknown = evidence.newest ? evidence.newest->members & ~known_ : MemberSet();
      if (unknown.any() && survey_.intent.vpods.at(id).live()) {
        Miss(fmt::format("vpod {} has {} members whose nodes have not dialled in",
                         Quoted(evidence.name), unknown.count()));
      }
      if (!evidence.newest && 2 * evidence.vlans.at(*evidence.vlan()) > witnesses_.size()) {
        Miss(fmt::format(
            "the switches carry a vpod in VLAN {}, and none of its nodes has dialled in",
            *evidence.vlan()));
      }
    }
  }

  void FindUnreadMember(const Accelerator& accelerator) {
    std::set<VpodId> vpods;
    for (const Port& port : accelerator.ports) {
      if (const auto vpod = port.far ? VpodAt(*port.far) : std::nullopt) vpods.insert(*vpod);
    }
    for (const VpodId vpod : vpods) {
      if (evidence_.contains(vpod) && SwitchesCarry(accelerator, vpod) == true &&
          !survey_.intent.vpods.at(vpod).members.contains(accelerator.id)) {
        Miss(fmt::format("the switches carry a vpod for accelerator {}, and {} does not report it",
                         accelerator.id, accelerator.node->name));
      }
    }
  }

  void FindMissingLinks(const Accelerator& accelerator) {
    const AcceleratorConfig* config = ConfigOf(accelerator);
    if (!config || config->vpod == kNoVpod) return;
    for (size_t i = 0; i < std::min(config->ports.size(), accelerator.ports.size()); ++i) {
      const Port& port = accelerator.ports[i];
      if (!config->ports[i].plane || !port.seen.carrier || port.far) continue;
      Miss(fmt::format("link {}/{} carries vpod {}, and no switch has confirmed it", accelerator.id,
                       i, Quoted(config->vpod_name)));
    }
  }

  const Model& model_;
  const FabricId fabric_;
  std::map<VpodId, Members> foreign_;  // Other managers' vPods that are kept.
  Survey survey_;
  bool ids_from_devices_ = true;
  bool any_configured_ = false;
  MemberSet known_;
  std::map<VpodId, Evidence> evidence_;
  std::set<const Switch*> witnesses_;
  // Those that are named after a vPod of the chosen state.
  std::map<std::pair<SwitchPosition, VlanId>, VpodId> named_vlans_;
};

}  // namespace

Survey SurveyRack(const Model& model) { return Surveyor(model).Run(); }

}  // namespace ualink

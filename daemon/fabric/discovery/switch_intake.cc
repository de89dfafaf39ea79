// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/switch_intake.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/lldp_ids.h"
#include "common/domain/planes.h"
#include "daemon/fabric/discovery/event_coalescer.h"
#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/discovery/neighbors.h"
#include "daemon/fabric/discovery/terms.h"
#include "daemon/fabric/model/conventions.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/model/tables.h"

namespace ualink {
namespace {

constexpr size_t kMaxEndpoints = 2048;
// Limits the addresses that one node may announce in vain, so that it cannot use up all endpoints.
constexpr int kMaxUnadmittedOfNode = 256;
// Each node gets this many even when the endpoints are used up, so that its switches are still
// found.
constexpr int kUnadmittedAlwaysAllowed = 4;

void Report(Model& model, const Switch& device, EventKind kind, std::string text) {
  const bool arrival = kind == EventKind::kDeviceFound || kind == EventKind::kDeviceReplaced;
  model.Report({.kind = kind,
                .bad = !arrival,
                .text = std::move(text),
                .vpods = VpodsOn(model, PartId::Of(device.position)),
                .switches = {device.record->name},
                .trays = {TrayName(device.position.tray)}});
}

void Dial(Model& model, const std::string& address, Endpoint endpoint) {
  endpoint.deadline = model.After(model.settings.device_timeout);
  // An earlier manager can have a write on its way only to a switch that it had stored.
  const bool claim = endpoint.admitted && model.gate.may_claim_switches();
  model.endpoints[address] = std::move(endpoint);
  model.effects.Dial(address, claim);
  model.TouchFabric();
}

void HangUp(Model& model, const std::string& address) {
  model.effects.HangUp(address);
  model.endpoints.erase(address);
  model.TouchFabric();
}

bool StillAnnounced(const Model& model, const Endpoint& endpoint) {
  for (const auto& [id, accelerator] : model.accelerators) {
    for (const Port& port : accelerator.ports) {
      if (std::ranges::count(port.seen.neighbors, endpoint.announced,
                             &Neighbor::management_address) > 0) {
        return true;
      }
    }
  }
  return false;
}

void MarkUnreachable(Model& model, Switch& device, const std::string& reason) {
  if (device.contact == Contact::kLost) return;
  if (device.connected()) device.last_contact = model.now;
  device.contact = Contact::kLost;
  device.why_lost = Printable(reason);
  EndWrite(model, device);
  QueueDeviceEvent(model, PartId::Of(device.position));
  if (!device.record->first_unseen_vpod)
    model.Edit(device).first_unseen_vpod = model.fabric->next_vpod;
  model.Touch(device);
}

// The switch stays known, but no longer at this endpoint.
void Detach(Model& model, Endpoint& endpoint, const std::string& reason) {
  if (endpoint.admitted) MarkUnreachable(model, *endpoint.admitted, reason);
  endpoint.admitted = nullptr;
  model.TouchFabric();
}

bool IsHeard(const Switch& device) {
  return std::ranges::any_of(
      device.ports, [](const auto& entry) { return entry.second.far && Heard(*entry.second.far); });
}

SwitchIdentity WithConfiguredValues(SwitchIdentity identity, const Endpoint& endpoint) {
  identity.chassis_id = CanonicalChassisId(identity.chassis_id);
  // Its LLDP daemon may be restarting.
  if (identity.chassis_id.empty() && endpoint.admitted) {
    identity.chassis_id = endpoint.admitted->record->chassis_id;
  }
  if (const auto& configured = endpoint.configured) {
    if (!configured->name.empty()) identity.name = configured->name;
    if (configured->position) identity.position = configured->position;
  }
  return identity;
}

std::optional<Explanation> WhyKeptOut(const Model& model, const std::string& address,
                                      const SwitchIdentity& identity) {
  if (!identity.unusable.empty())
    return Explanation{ConditionCode::kUnsupported, identity.unusable};
  if (!identity.domain.empty() && identity.domain != model.settings.domain) {
    return Explanation{ConditionCode::kOtherDomain,
                       fmt::format("it is in domain {}, not {}", Quoted(identity.domain),
                                   Quoted(model.settings.domain)),
                       "correct its domain or the cabling"};
  }
  if (!identity.profile.empty() && identity.profile != model.settings.profile) {
    return ExplainOtherProfile(identity.profile, model.settings.profile);
  }
  if (!identity.position) {
    return Explanation{ConditionCode::kMisconfigured, "it tells no position",
                       fmt::format("list {} under switches, with its tray and slot", address)};
  }
  const auto [tray, slot] = *identity.position;
  if (tray >= kMaxTrays || slot >= kMaxSwitchesPerTray) {
    return Explanation{
        ConditionCode::kMisconfigured, fmt::format("it is in tray {} slot {}", tray, slot),
        fmt::format("use a tray below {} and a slot below {}", kMaxTrays, kMaxSwitchesPerTray)};
  }
  if (identity.chassis_id.empty()) {
    return Explanation{ConditionCode::kMisconfigured, "it tells no LLDP chassis ID",
                       "start LLDP on it"};
  }
  const auto holder = model.switches.find(*identity.position);
  if (holder != model.switches.end()) {
    const Switch& other = holder->second;
    const bool same =
        other.record->chassis_id == identity.chassis_id || other.record->address == address;
    if (!same && (other.contact != Contact::kLost || IsHeard(other))) {
      return Explanation{ConditionCode::kDuplicate,
                         fmt::format("tray {} slot {} belongs to {}, which is still there", tray,
                                     slot, other.record->name),
                         "give this switch a position of its own"};
    }
  }
  return std::nullopt;
}

void KeepOut(Model& model, Endpoint& endpoint, const std::string& name, const Explanation& reason) {
  Detach(model, endpoint, "the device at its address is kept out");
  endpoint.name = name;
  endpoint.contact = Contact::kConnected;
  endpoint.deadline = model.After(model.settings.device_timeout);
  if (std::exchange(endpoint.problem, reason) != reason) {
    model.Report({.kind = EventKind::kDeviceKeptOut,
                  .bad = true,
                  .text = fmt::format("switch {} is kept out: {}", name, reason.Text()),
                  .switches = {name}});
  }
}

// Drops the old address of a switch that now answers at another.
void ReleaseOldAddress(Model& model, Switch& device, const std::string& new_address) {
  const std::string address = device.record->address;
  const auto old = model.endpoints.find(address);
  if (old == model.endpoints.end() || old->second.admitted != &device) return;
  old->second.admitted = nullptr;
  old->second.contact = Contact::kLost;
  if (address != new_address && !old->second.configured) HangUp(model, address);
}

// Many switches leave the factory with one and the same name.
std::string UniqueName(const Model& model, const SwitchIdentity& identity) {
  const bool taken = std::ranges::any_of(model.switches, [&](const auto& entry) {
    return entry.first != identity.position && entry.second.record->name == identity.name;
  });
  if (IsValidName(identity.name) && !taken) return identity.name;
  return DefaultSwitchName(*identity.position);
}

Switch& AdmitSwitch(Model& model, const std::string& address, const SwitchIdentity& identity) {
  const SwitchPosition position = *identity.position;
  const auto known = model.switches_by_chassis.find(identity.chassis_id);
  if (known != model.switches_by_chassis.end() && known->second->position != position) {
    RemoveSwitch(model, *known->second, address);
  }
  Endpoint& endpoint = model.endpoints.at(address);
  Switch& device = model.switches[position];
  device.position = position;
  if (endpoint.admitted != &device) {
    Detach(model, endpoint, "another switch answers at its address");
    ReleaseOldAddress(model, device, address);
  }
  endpoint.admitted = &device;
  endpoint.problem = {};

  const std::string former_chassis = device.record->chassis_id;
  // No vPod was ever written to new hardware.
  SwitchRecord record = former_chassis == identity.chassis_id
                            ? *device.record
                            : SwitchRecord{.first_unseen_vpod = kNoVpod};
  record.name = UniqueName(model, identity);
  record.address = address;
  record.chassis_id = identity.chassis_id;
  record.unlocked_ports = identity.unlocked_ports;
  if (record != *device.record) {
    model.SetConflict(device.record->name, "");
    model.switches_by_chassis.erase(device.record->chassis_id);
    model.switches_by_chassis[record.chassis_id] = &device;
    model.Edit(device) = record;
  }
  if (former_chassis != record.chassis_id) {
    device.spare = true;
    const bool first = former_chassis.empty();
    Report(model, device, first ? EventKind::kDeviceFound : EventKind::kDeviceReplaced,
           fmt::format("{} {} in tray {} slot {}", first ? "found" : "a new switch has replaced",
                       record.name, position.tray, position.slot));
  }
  if (device.reported_lost) QueueDeviceEvent(model, PartId::Of(position));
  device.versions = identity.versions;
  device.dialect = identity.dialect;
  device.engine_slots = identity.engine_slots;
  device.warnings = identity.warnings;
  device.saves_tables = identity.saves_tables;
  device.contact = Contact::kConnected;
  model.TouchOnly(device);
  return device;
}

bool IsSecondAddress(const Model& model, const std::string& address,
                     const SwitchIdentity& identity) {
  const auto known = model.switches_by_chassis.find(identity.chassis_id);
  return known != model.switches_by_chassis.end() && known->second->connected() &&
         known->second->position == identity.position && known->second->record->address != address;
}

// The switch that this identity is admitted as, if any.
Switch* Identify(Model& model, const std::string& address, const SwitchIdentity& reported) {
  Endpoint& endpoint = model.endpoints.at(address);
  const SwitchIdentity identity = WithConfiguredValues(reported, endpoint);
  if (IsSecondAddress(model, address, identity)) {
    Detach(model, endpoint, "another switch answers at its address");
    HangUp(model, address);
    return nullptr;
  }
  std::optional<Explanation> reason = WhyKeptOut(model, address, identity);
  const auto twin = model.switches_by_chassis.find(identity.chassis_id);
  if (!reason && twin != model.switches_by_chassis.end() && twin->second->connected() &&
      twin->second != endpoint.admitted) {
    reason = {ConditionCode::kDuplicate, twin->second->record->name + " has the same chassis ID",
              "make it unique"};
  }
  if (!reason) return &AdmitSwitch(model, address, identity);
  KeepOut(model, endpoint, IsValidName(identity.name) ? identity.name : address, *reason);
  return nullptr;
}

void UpdateSwitchPort(Model& model, Switch& device, const PortReport& report) {
  SwitchPort* port = device.PortNamed(report.name);
  if (!port) return;
  HandlePortReport(*port, report);
  model.Touch(*port);
  for (const Neighbor& neighbor : port->seen.neighbors) {
    const auto node = model.nodes_by_chassis.find(neighbor.chassis_id);
    if (node != model.nodes_by_chassis.end()) model.Touch(*node->second);
  }
}

std::string FindConflict(const Model& model, const Switch& device) {
  for (const auto& [vlan, name] : device.vlans) {
    if (!model.settings.InRange(vlan)) continue;
    if (model.fabric->ownership == Ownership::kNew)
      return fmt::format("already holds VLAN {}", vlan);
    if (VpodOfVlanName(model.fabric->id, name) >= model.fabric->next_vpod) {
      return fmt::format("holds VLAN {} for a vpod made after the state was saved", vlan);
    }
  }
  return "";
}

// A driver discovers some of a switch's limitations only when it first writes.
bool OnlyWarningsChanged(const Switch& device, const SwitchIdentity& identity) {
  return device.connected() && identity.warnings != device.warnings &&
         CanonicalChassisId(identity.chassis_id) == device.record->chassis_id &&
         identity.versions == device.versions &&
         identity.position.value_or(device.position) == device.position;
}

// A report may repeat what is known, or give a VLAN's name after the VLAN.
bool ChangesTables(const Switch& device, const TableDelta& tables) {
  const auto changes_vlan = [&](const auto& entry) {
    const auto known = device.vlans.find(entry.first);
    if (known == device.vlans.end()) return entry.second.has_value();
    return !entry.second || (!known->second.empty() && known->second != entry.second);
  };
  const auto changes_port = [&](const auto& entry) {
    const auto known = device.ports.find(entry.first);
    return known == device.ports.end() ? entry.second.has_value()
                                       : known->second.vlan != entry.second;
  };
  const auto changes_address = [&](const auto& entry) {
    const auto known = device.macs.find(entry.first);
    return known == device.macs.end() ? entry.second.has_value()
                                      : known->second->seen.name != entry.second;
  };
  return std::ranges::any_of(tables.vlans, changes_vlan) ||
         std::ranges::any_of(tables.access_vlans, changes_port) ||
         std::ranges::any_of(tables.static_macs, changes_address);
}

void HandleOthersEdit(Model& model, Switch& device) {
  device.unsaved = device.saves_tables;
  if (std::exchange(device.edited, true)) return;
  Report(model, device, EventKind::kTablesEdited,
         "somebody else changed the tables of " + device.record->name);
}

void HandleProgress(Model& model, Switch& device, WriteProgress progress) {
  if (!device.write.in_flight()) return;
  device.progress = progress;
  device.write.Postpone(model.After(model.settings.device_timeout));
  model.TouchOnly(device);
  model.TouchVpods();
}

void FindOpenTrunk(Model& model, Switch& device) {
  const auto trunk = std::ranges::find_if(
      device.ports, [](const auto& entry) { return IsOpenTrunk(entry.second); });
  const std::string name = trunk == device.ports.end() ? "" : trunk->first;
  if (std::exchange(device.open_trunk, name) != name) model.Touch(device);
}

void ResetForFullReport(Model& model, Switch& device, const SwitchReport& report) {
  EndWrite(model, device);
  ClearTables(device);
  for (auto& [name, port] : device.ports) port.seen = {.name = name};
  const bool was_superseded = device.write.state() == WriteState::kSuperseded;
  device.write.Reset();
  device.term = report.term;
  device.unsaved = device.saves_tables;
  // A spare's higher term comes from its former rack. But if the switch has accepted our term
  // before, or has our VLANs, a higher term means that another manager is running this rack.
  const bool has_our_vlans = std::ranges::any_of(report.tables.vlans, [&](const auto& entry) {
    return VpodOfVlanName(model.fabric->id, entry.second.value_or("")).has_value();
  });
  device.spare =
      device.spare && !has_our_vlans && (report.superseded || report.term >= model.fabric->term);
  if (device.spare && !model.settings.observe_only)
    RecordSpareTerm(model, report.term.value_or(TermOfClock(model.WallTime())));
  if (report.superseded) {
    device.write.Supersede();
    device.write.SetError(
        {ConditionCode::kSuperseded,
         fmt::format("refuses term {}, because another manager has claimed it", model.fabric->term),
         "stop that manager, then run `ualctl adopt`"});
  }
  if (report.superseded && !was_superseded && !device.spare) {
    Report(model, device, EventKind::kDeviceRefuses,
           fmt::format("{} {}", device.record->name, device.write.last_error()->Text()));
  }
  if (report.superseded) YieldIfSuperseded(model);
  model.Touch(device);
}

}  // namespace

bool IsOpenTrunk(const SwitchPort& port) {
  return port.vlan == kSeveralVlans && port.seen.trunk_vlans.empty() && !port.far;
}

void DialKnownSwitches(Model& model) {
  std::map<std::string, Endpoint> endpoints;
  for (auto& [position, device] : model.switches) {
    // Of two switches that have had one address, the one that was reached last has it.
    Switch*& admitted = endpoints[device.record->address].admitted;
    if (!admitted || !device.record->first_unseen_vpod) admitted = &device;
  }
  for (const StaticSwitch& entry : model.settings.switches) {
    endpoints[entry.address].configured = entry;
  }
  for (auto& [address, endpoint] : endpoints) Dial(model, address, std::move(endpoint));
}

void DialAnnounced(Model& model, const std::string& management_address, NodeSlot announcer) {
  const std::optional<std::string> address = model.settings.locate_switch(management_address);
  if (!address || model.endpoints.contains(*address)) return;
  const auto is_its_own = [&](const auto& entry) {
    const Endpoint& other = entry.second;
    return !other.admitted && !other.announced.empty() && other.announcer == announcer;
  };
  const int allowed =
      model.endpoints.size() < kMaxEndpoints ? kMaxUnadmittedOfNode : kUnadmittedAlwaysAllowed;
  if (std::ranges::count_if(model.endpoints, is_its_own) >= allowed) return;
  Dial(model, *address, {.announced = management_address, .announcer = announcer});
}

void HandleSwitchReport(Model& model, const std::string& address, const SwitchReport& report) {
  const auto endpoint = model.endpoints.find(address);
  if (endpoint == model.endpoints.end()) return;
  Switch* device = endpoint->second.admitted;
  if (report.whole) {
    device = Identify(model, address, report.identity.value_or(SwitchIdentity{}));
    if (!device) return;
    // It was dialled before the manager took its present term.
    if (report.superseded && report.term && *report.term < model.fabric->term) {
      return Redial(model, *device);
    }
    ResetForFullReport(model, *device, report);
  } else if (report.identity && device && OnlyWarningsChanged(*device, *report.identity)) {
    device->warnings = report.identity->warnings;
    model.TouchOnly(*device);
  } else if (report.identity) {
    // It may now belong at another position, so all of its state has to be read again.
    if (device) MarkUnreachable(model, *device, "its identity changed");
    return model.effects.Reconnect(address);
  } else if (!device || !device->connected()) {
    return;
  } else if (!model.settings.observe_only && !device->write.in_flight() &&
             ChangesTables(*device, report.tables)) {
    HandleOthersEdit(model, *device);
  }

  if (report.progress) HandleProgress(model, *device, *report.progress);
  for (const PortReport& port : report.ports) UpdateSwitchPort(model, *device, port);
  UpdateTables(model, *device, report.tables);
  const bool trunk_may_differ = !device->record->foreign_vlans.empty() ||
                                std::ranges::any_of(report.ports, [](const PortReport& port) {
                                  return !port.trunk_vlans.empty();
                                });
  if (report.whole || !report.tables.vlans.empty() || trunk_may_differ) {
    UpdateForeignVlans(model, *device);
    model.SetConflict(device->record->name, FindConflict(model, *device));
  }
  const auto is_trunk = [](const auto& port) { return port.second == kSeveralVlans; };
  if (!device->open_trunk.empty() || std::ranges::any_of(report.tables.access_vlans, is_trunk)) {
    FindOpenTrunk(model, *device);
  }
  EndWriteIfApplied(model, *device);
}

void HandleWriteResult(Model& model, const std::string& address, const WriteResult& result) {
  const auto endpoint = model.endpoints.find(address);
  Switch* device = endpoint == model.endpoints.end() ? nullptr : endpoint->second.admitted;
  if (!device || !device->write.in_flight()) return;
  switch (result.outcome) {
    case WriteResult::Outcome::kDone:
      device->write.Acknowledge();
      if (!device->write.in_flight()->access_vlans.empty()) device->unsaved = false;
      return EndWriteIfApplied(model, *device);
    case WriteResult::Outcome::kUnknown:
      return ResetSwitch(model, *device, "a write's outcome is unknown: " + result.reason);
    case WriteResult::Outcome::kFailed:
      EndWrite(model, *device);
      if (device->write.SetError(
              {ConditionCode::kRefusesWrites, "refuses its tables: " + Printable(result.reason)})) {
        Report(model, *device, EventKind::kDeviceRefuses,
               fmt::format("{} {}", device->record->name, device->write.last_error()->Text()));
      }
      device->write.BackOff(model.After(model.settings.retry_delay));
      return model.Touch(*device);
  }
}

void HandleEndpointLoss(Model& model, const std::string& address, const std::string& reason) {
  const auto found = model.endpoints.find(address);
  if (found == model.endpoints.end()) return;
  Endpoint& endpoint = found->second;
  if (endpoint.admitted) return MarkUnreachable(model, *endpoint.admitted, reason);
  if (!endpoint.configured && !StillAnnounced(model, endpoint)) return HangUp(model, address);
  if (std::exchange(endpoint.contact, Contact::kLost) == Contact::kLost) return;
  endpoint.problem = {ConditionCode::kUnreachable, Printable(reason)};
  model.Report(
      {.kind = EventKind::kDeviceUnreachable,
       .bad = true,
       .text = fmt::format("no switch answers at {}: {}", address, endpoint.problem.cause)});
  model.TouchFabric();
}

void RemoveSwitch(Model& model, Switch& device, const std::string& new_address) {
  for (auto& [name, port] : device.ports) {
    if (port.far) Unlink(model, *port.far);
  }
  ReleaseOldAddress(model, device, new_address);
  const SwitchPosition position = device.position;
  model.switches_by_chassis.erase(device.record->chassis_id);
  model.SetConflict(device.record->name, "");
  model.MarkUnsaved(device);
  model.TouchEverything();
  model.switches.erase(position);
}

void Redial(Model& model, Switch& device) {
  EndWrite(model, device);
  device.contact = Contact::kAwaited;
  model.deadlines.contact = model.After(model.settings.device_timeout);
  model.Touch(device);
  model.effects.HangUp(device.record->address);
  model.effects.Dial(device.record->address, model.gate.may_claim_switches());
}

void ResetSwitch(Model& model, Switch& device, const std::string& reason) {
  MarkUnreachable(model, device, reason);
  const auto endpoint = model.endpoints.find(device.record->address);
  if (endpoint != model.endpoints.end() && endpoint->second.admitted == &device) {
    model.effects.Reconnect(device.record->address);
  }
}

}  // namespace ualink

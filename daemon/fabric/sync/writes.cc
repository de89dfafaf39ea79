// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/writes.h"

#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/tables.h"
#include "daemon/fabric/sync/desired.h"
#include "daemon/fabric/sync/keys.h"

namespace ualink {
namespace {

// A write that takes access away never waits. Any other waits for the links and the switches, so
// that it is made once, and a new vPod starts with all its ports.
bool ShouldWait(const Accelerator& accelerator) {
  const AcceleratorConfig& desired = accelerator.desired;
  const auto& applied = accelerator.applied;
  if (applied && applied->vpod != kNoVpod &&
      (applied->vpod != desired.vpod || (applied->members & ~desired.members).any())) {
    return false;
  }
  return desired.vpod == kNoVpod ? accelerator.awaited_ports() > 0
                                 : !accelerator.unconfirmed_switches.empty();
}

// Isolation requires moving a member's port out of a foreign VLAN. That is the only foreign setting
// that is changed without force, so it is reported.
void ReportForeignPorts(Model& model, const Switch& device, const TableDelta& delta) {
  std::vector<std::string> ports;
  for (const auto& [name, vlan] : delta.access_vlans) {
    if (InForeignVlan(model.settings, device.ports.at(name))) ports.push_back(name);
  }
  if (ports.empty() || device.write.failing()) return;
  model.Report({.kind = EventKind::kTablesEdited,
                .bad = true,
                .text = fmt::format("ports of {} that lead to members of vpods leave the VLANs "
                                    "that somebody else put them in: {}",
                                    device.record->name, fmt::join(ports, ", ")),
                .switches = {device.record->name}});
  model.After(Duration(0));
}

}  // namespace

void SyncSwitch(Model& model, Switch& device, bool may_write) {
  device.write.set_in_sync(model.settings.observe_only);
  if (!device.connected() || device.write.in_flight() || model.settings.observe_only) return;
  TableDelta delta = DiffTables(model, device);
  device.write.set_in_sync(delta.empty());
  if (device.write.state() == WriteState::kSuperseded) return;
  if (device.write.in_sync()) {
    device.write.ClearError();
    device.edited = false;
  } else if (may_write && device.write.state() == WriteState::kIdle) {
    ReportForeignPorts(model, device, delta);
    device.progress.reset();
    BeginWrite(model, device, std::move(delta));
  }
}

void SyncAccelerator(Model& model, Accelerator& accelerator, bool may_write) {
  if (accelerator.write.in_sync()) accelerator.write.ClearError();
  if (accelerator.write.in_sync() || !may_write || !accelerator.reported ||
      accelerator.write.state() != WriteState::kIdle || ShouldWait(accelerator)) {
    return;
  }
  model.generation = model.generation.Next();
  AcceleratorConfig config = accelerator.desired;
  config.stamp = {model.fabric->term, model.generation};
  config.revision = model.fabric->revision;
  config.revision_mac = model.effects.RevisionMac(model.fabric->mac_secret, config.revision);
  config.secret = SecretFor(accelerator);
  SendWrite(model, accelerator, std::move(config));
}

void SendWrite(Model& model, Accelerator& accelerator, AcceleratorConfig config) {
  accelerator.write.Send(std::move(config), model.After(model.settings.device_timeout));
  model.effects.Configure(accelerator.node->slot, accelerator.record->guid,
                          *accelerator.write.in_flight());
}

}  // namespace ualink

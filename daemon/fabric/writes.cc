// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/writes.h"

#include "daemon/fabric/keys.h"
#include "daemon/fabric/tables.h"
#include "daemon/fabric/wanted.h"

namespace ualink {
namespace {

// A write that takes access away never waits. Any other waits for the links and the switches, so
// that it is made once, and a new vPod starts with all its ports.
bool ShouldWait(const Accelerator& accelerator) {
  const AcceleratorConfig& wanted = accelerator.wanted;
  const auto& held = accelerator.held;
  if (held && held->vpod != kNoVpod &&
      (held->vpod != wanted.vpod || (held->members & ~wanted.members).any())) {
    return false;
  }
  return wanted.vpod == kNoVpod ? accelerator.awaited_ports() > 0
                                : !accelerator.unconfirmed_switches.empty();
}

}  // namespace

void SyncSwitch(Model& model, Switch& device, bool may_write) {
  device.in_sync = model.settings.observe_only;
  if (!device.connected() || device.sent || model.settings.observe_only) return;
  TableDelta delta = DiffTables(model, device);
  device.in_sync = delta.empty();
  if (device.superseded) return;
  if (device.in_sync) {
    device.trouble.clear();
    device.edited = false;
  } else if (may_write && device.write_deadline == kNever) {
    BeginWrite(model, device, std::move(delta));
  }
}

void SyncAccelerator(Model& model, Accelerator& accelerator, bool may_write) {
  if (accelerator.in_sync) accelerator.trouble.clear();
  if (accelerator.in_sync || !may_write || !accelerator.reported || accelerator.sent ||
      accelerator.write_deadline != kNever || ShouldWait(accelerator)) {
    return;
  }
  model.generation = model.generation.Next();
  accelerator.sent = accelerator.wanted;
  accelerator.sent->stamp = {model.fabric.term, model.generation};
  accelerator.sent->revision = model.fabric.revision;
  accelerator.sent->seal = model.effects.Seal(model.fabric.seal_secret, model.fabric.revision);
  accelerator.sent->secret = SecretFor(accelerator);
  SendWrite(model, accelerator);
}

void SendWrite(Model& model, Accelerator& accelerator) {
  accelerator.write_deadline = model.After(model.settings.device_timeout);
  model.effects.Configure(accelerator.node->slot, accelerator.guid, *accelerator.sent);
}

}  // namespace ualink

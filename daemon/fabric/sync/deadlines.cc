// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/deadlines.h"

#include <algorithm>

#include "daemon/fabric/discovery/hold_down.h"
#include "daemon/fabric/discovery/node_intake.h"
#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/sync/writes.h"

namespace ualink {
namespace {

// A node that keeps moving its links must not keep the others waiting for theirs.
constexpr int kMostLinkTimeouts = 4;

int64_t TimeoutSeconds(const Model& model) {
  return std::chrono::duration_cast<std::chrono::seconds>(model.settings.device_timeout).count();
}

void Expire(Model& model, Accelerator& accelerator) {
  if (model.Due(accelerator.write.deadline())) {
    // A spare may have come into use since it was written to.
    if (accelerator.write.in_flight() && !HoldsForeignVpod(model, accelerator)) {
      SetWriteError(model, accelerator,
                    {ConditionCode::kWriteOverdue,
                     fmt::format("has not confirmed a write in {} s", TimeoutSeconds(model)),
                     "check its driver"});
      // The same write again, so that there is still only one that may land.
      SendWrite(model, accelerator, *accelerator.write.in_flight());
    } else {
      accelerator.write.End();
    }
    model.Touch(accelerator);
  }
  if (model.Due(accelerator.distrust_deadline)) {
    accelerator.distrust_deadline = kNever;
    model.Touch(accelerator);
  }
  if (model.Due(accelerator.hold_deadline)) ExpireHoldDowns(model, accelerator);
  if (accelerator.link_deadline != kNever &&
      model.Due(std::clamp(
          model.deadlines.discovery, accelerator.link_deadline,
          accelerator.link_deadline + kMostLinkTimeouts * model.settings.link_timeout))) {
    accelerator.link_deadline = kNever;
    if (accelerator.awaited_ports() > 0) model.Touch(accelerator);
    for (Port& port : accelerator.ports) port.awaited = false;
  }
}

// A switch that lost power cannot say so, and its connection takes long to time out.
bool MissedItsLinksGoingDown(const Switch& device) {
  return device.connected() && device.link_count.up == 0 &&
         std::ranges::any_of(device.ports, [](const auto& entry) {
           const SwitchPort& port = entry.second;
           return port.far && port.seen.carrier && port.far->state == LinkState::kDown;
         });
}

void Expire(Model& model, Switch& device) {
  if (model.Due(device.probe_deadline)) {
    device.probe_deadline = kNever;
    if (device.contact == Contact::kLost) model.Touch(device);
    if (MissedItsLinksGoingDown(device)) {
      ResetSwitch(model, device, "all its links went down, and it did not say so");
    }
  }
  if (!model.Due(device.write.deadline())) return;
  model.TouchOnly(device);
  if (!device.write.in_flight()) return device.write.End();
  ResetSwitch(model, device,
              fmt::format("it did not confirm a write in {} s", TimeoutSeconds(model)));
}

void GiveUpOnAwaited(Model& model) {
  for (auto& [slot, node] : model.nodes) {
    if (node.contact == Contact::kAwaited) HandleNodeLoss(model, node);
  }
  for (auto& [position, device] : model.switches) {
    if (device.contact == Contact::kAwaited) ResetSwitch(model, device, "it does not answer");
  }
}

void ExpireEndpoints(Model& model) {
  std::vector<std::string> silent;
  for (auto& [address, endpoint] : model.endpoints) {
    if (endpoint.admitted || !model.Due(endpoint.deadline)) continue;
    endpoint.deadline = kNever;
    // Try a kept-out switch again: the cause may have been fixed.
    if (endpoint.contact == Contact::kConnected) model.effects.Reconnect(address);
    if (endpoint.contact == Contact::kAwaited) silent.push_back(address);
  }
  for (const std::string& address : silent)
    HandleEndpointLoss(model, address, "it does not answer");
}

}  // namespace

void ExpireDeadlines(Model& model) {
  if (model.now < model.deadlines.next) return;
  model.deadlines.next = kNever;
  if (model.Due(model.deadlines.contact)) {
    model.deadlines.contact = kNever;
    GiveUpOnAwaited(model);
  }
  if (model.Due(model.deadlines.storage)) {
    model.deadlines.storage = kNever;
    model.TouchFabric();
  }
  for (auto& [id, accelerator] : model.accelerators) Expire(model, accelerator);
  for (auto& [position, device] : model.switches) Expire(model, device);
  for (const auto& [id, vpod] : model.vpods) {
    if (vpod.last_reported.deferred && model.Due(vpod.last_reported.quiet_until)) model.Touch(vpod);
    if (model.Due(vpod.key_deadline)) model.Touch(vpod);
  }
  ExpireEndpoints(model);
  const auto expired = [&](const auto& entry) { return model.Due(entry.second.expiry); };
  if (std::erase_if(model.kept_out_nodes, expired) > 0) model.TouchFabric();
}

}  // namespace ualink

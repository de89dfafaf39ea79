// SPDX-License-Identifier: Apache-2.0
#pragma once

// Works out the cabling from what the ports hear.
//
// LLDP is weak evidence. A NIC's firmware sends its own, a daemon that restarts gives MAC addresses
// for its ports' names, and a tenant sends what it likes. But no cable moves without a loss of
// carrier. So a link is made when both ends name each other, whatever else they hear, and dropped
// only when an end no longer hears the other, and in its place hears
//   - another port that we know, or
//   - an unknown device, if carrier has dropped since LLDP confirmed the link, or may have.
// Silence changes no link, and nor does a NIC's firmware unless carrier is known to have dropped.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Records what one end reports.
void HandlePortReport(Port& port, const PortReport& report);
void HandlePortReport(SwitchPort& port, const PortReport& report);

// Links a port whose cable has just been found.
void Discover(Model& model, Port& port, SwitchPort& far, LinkSource source);

// Makes links that both ends agree on, and drops those that an end contradicts.
void MatchLinks(Model& model, Accelerator& accelerator);

// Sets each link's state, and gives planes to new links.
void UpdateLinkStates(Model& model, Accelerator& accelerator);

// As the link was last judged.
bool HasCarrier(const Port& port);
// It has no plane, because its accelerator has too many links to that switch.
bool ExceedsLanes(const Port& port);
// Whether the link is known to lead where we think, so that it may be given to a vPod.
bool Trusted(const Port& port);

// Leaves out the links that have been forgotten since they were listed.
std::vector<const Port*> PortsOfLinks(const Model& model, const auto& links) {
  std::vector<const Port*> ports;
  for (const PartId link : links) {
    const auto found = model.accelerators.find(AcceleratorId(link.major));
    if (found != model.accelerators.end() && link.minor < found->second.ports.size()) {
      ports.push_back(&found->second.ports[link.minor]);
    }
  }
  return ports;
}

}  // namespace ualink

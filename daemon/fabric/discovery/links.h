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

#include <string>
#include <vector>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Take in what an end says of itself. A node's port keeps its name.
void TakePortReport(Port& port, const PortReport& report);
void TakePortReport(SwitchPort& port, const PortReport& report);

void Link(Model& model, Port& port, SwitchPort& far, LinkSource source);
// Links a port whose cable has just been found.
void Discover(Model& model, Port& port, SwitchPort& far, LinkSource source);
void Unlink(Model& model, Port& port);

// Makes links that both ends agree on, and drops those that an end contradicts.
void MatchLinks(Model& model, Accelerator& accelerator);

// Sets each link's state, and gives planes to new links.
void JudgeLinks(Model& model, Accelerator& accelerator);

// As the link was last judged.
bool HasCarrier(const Port& port);
// Whether the switch port hears that port's name right now.
bool Hears(const SwitchPort& listener, const Port& port);
// Whether an end of this port's link hears the other right now.
bool Heard(const Port& port);
// Whether the link is known to lead where we think, so that it may be given to a vPod.
bool Trusted(const Port& port);

EndView EndOf(const Port& port);
EndView EndOf(const SwitchPort& port);

// Of all that the port hears, what is most likely its switch. Null if it hears nothing.
const Neighbor* LikeliestNeighbor(const Model& model, const Port& port);

// Why the link is not up, or what is odd about it.
std::string ExplainLink(const Model& model, const Port& port);
// A line on the node's links that have carrier and are not up, and one on those that are up
// although an end hears the wrong thing.
std::vector<std::string> WarnOfLinks(const Model& model, const Node& node);

}  // namespace ualink

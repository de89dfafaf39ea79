// SPDX-License-Identifier: Apache-2.0
#pragma once

// Works out the cabling from what the ports hear.

#include <string>

#include "daemon/fabric/model.h"

namespace ualink {

void Link(Model& model, Port& port, SwitchPort& far, LinkSource source);
// Links a port whose cable has just been found.
void Discover(Model& model, Port& port, SwitchPort& far, LinkSource source);
void Unlink(Model& model, Port& port);

// Makes links that both ends agree on, and drops those that an end contradicts. An end that hears
// nothing, or cannot be asked, changes no link.
void MatchLinks(Model& model, Accelerator& accelerator);

// Sets each link's state, and gives planes to new links.
void JudgeLinks(Model& model, Accelerator& accelerator);

// As the link was last judged.
bool HasCarrier(const Port& port);
// Whether an end of this port's link hears the other right now.
bool Heard(const Port& port);
// Whether it is heard, or else has carrier and was never going to be heard.
bool Trusted(const Port& port);

EndView EndOf(const Port& port);
EndView EndOf(const SwitchPort& port);

// Why the link is not up.
std::string ExplainLink(const Model& model, const Port& port);

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

// Matches the LLDP neighbours that a port hears to the devices and ports of the model.

#include <span>
#include <string>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Empty after a loss of carrier or of contact: a neighbour remembered from before proves nothing.
std::span<const Neighbor> NeighborsOf(const Port& port);
std::span<const Neighbor> NeighborsOf(const SwitchPort& port);

// What a port should call itself in LLDP.
struct LldpName {
  const std::string& chassis_id;
  const std::string& port_id;
  const std::string& system_name;
};

LldpName NameOf(const Port& port);
LldpName NameOf(const SwitchPort& port);

// Null if the listener does not hear that port.
template <typename Listener, typename Far>
const Neighbor* FindNeighbor(const Listener& listener, const Far& far) {
  const LldpName name = NameOf(far);
  for (const Neighbor& heard : NeighborsOf(listener)) {
    if (heard.port_id == name.port_id && heard.chassis_id == name.chassis_id) return &heard;
  }
  return nullptr;
}

// Whatever it calls itself, a frame from the far side shows that this direction works.
template <typename End>
bool HearsFarSide(const End& end) {
  return end.far && !NeighborsOf(end).empty();
}

// Whether an end of this port's link hears the other right now.
bool Heard(const Port& port);
bool HearEachOther(const Port& port, const SwitchPort& far);

// A node can claim any chassis ID and any neighbour, and so pass for another node. Only its name
// is fixed, by its certificate. This tells whether the switch port hears a different one.
bool HearsAnotherName(const SwitchPort& listener, const Port& port);

bool HasSystemName(const Neighbor& neighbor, const std::string& name);
// Null if the neighbour is none that the model has.
Switch* SwitchHeard(const Model& model, const Neighbor& neighbor);
SwitchPort* SwitchPortHeard(const Model& model, const Neighbor& neighbor);

// Whether the neighbour is linked to another port of the listener's device, and both ends say so.
// While lldpd opens a port, it takes the frames of all others for that port's.
bool IsCrosstalk(const Model& model, const SwitchPort& listener, const Neighbor& heard);
bool IsCrosstalk(const Model& model, const Port& listener, const Neighbor& heard);

// Who an LLDP neighbour is, compared with the expected far end. Of several, the highest value
// counts.
enum class Sender {
  kNobody,
  kFirmware,     // An unknown device that gives a MAC address as its port ID.
  kUnknownPort,  // Any other unknown port.
  kFarDevice,    // The right device, with a MAC address as its port ID or with a new chassis ID.
  kAnotherPort,  // One that we know.
  kFarEnd,
};
Sender Classify(const Model& model, const Neighbor& heard, const LldpName& far);

}  // namespace ualink

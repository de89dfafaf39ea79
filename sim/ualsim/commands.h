// SPDX-License-Identifier: Apache-2.0
// The command language on ualsim's standard input.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "sim/ualsim/served_rack.h"

namespace ualink::sim {

inline constexpr char kCommandHelp[] =
    R"(Commands, one a line on standard input. Each is answered with one line on standard output: "ok",
a value, or "error: " and the reason. The end of the input stops the rack.
  fail PART              Unplug a link or station, or take the power of a switch, tray or node
  freeze DEVICE          It keeps its connections, but takes no write and reports nothing
  cut DEVICE             It loses its management network, and keeps all else
  restore PART|all       Undo fail, freeze and cut
  replace DEVICE         Put a new, empty one in its place
  swap ACCEL/PORT ACCEL/PORT    Exchange the switch ends of two cables
  lldp stray|mac|normal PART    Its ports have a second LLDP sender, or send MAC addresses as
                         port IDs, or neither
  windows ACCEL N        Say that programs have N windows open on the accelerator
  address SWITCH         Where it serves gNMI
  count writes|members|ports|macs    Writes taken so far; accelerators in a vPod; switch ports
                         in a VLAN; static MACs
A DEVICE is "switch NAME", "tray NAME" or "node NAME". A PART is one of those, "link ACCEL/PORT"
or "station ACCEL/N".)";

// Gives the answer. An empty line has an empty one.
absl::StatusOr<std::string> RunCommand(ServedRack& served, std::string_view line);

}  // namespace ualink::sim

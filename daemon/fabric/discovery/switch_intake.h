// SPDX-License-Identifier: Apache-2.0
#pragma once

// Dials and admits switches, and updates the model from their reports.

#include <string>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Dials the stored switches and the configured ones.
void DialKnownSwitches(Model& model);

// Dials a management address heard over LLDP, if the settings allow it and it is new.
void DialAnnounced(Model& model, const std::string& management_address, NodeSlot announcer);

void HandleSwitchReport(Model& model, const std::string& address, const SwitchReport& report);
void HandleWriteResult(Model& model, const std::string& address, const WriteResult& result);
void HandleEndpointLoss(Model& model, const std::string& address, const std::string& reason);

// Dials it anew, in the present term.
void Redial(Model& model, Switch& device);

// Removes the switch and its links. Its address is dialled no more, unless it is configured or is
// `new_address`.
void RemoveSwitch(Model& model, Switch& device, const std::string& new_address = "");

// Stops trusting what is known of the switch, and has its driver start afresh.
void ResetSwitch(Model& model, Switch& device, const std::string& reason);

// A port that leads to no accelerator, and carries every VLAN. It would take each vPod's frames out
// of the rack, and it is not the manager's to change, so no vPod uses its switch.
bool IsOpenTrunk(const SwitchPort& port);

}  // namespace ualink

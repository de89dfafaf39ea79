// SPDX-License-Identifier: Apache-2.0
#include "sim/ualsim/switch_agent.h"

#include "common/base/status_macros.h"

namespace ualink::sim {

absl::StatusOr<switchd::BridgeChanges> SwitchAgent::FreezableBridge::TakeChanges() {
  frozen.wait(true);
  return MemoryBridge::TakeChanges();
}

absl::StatusOr<std::unique_ptr<SwitchAgent>> SwitchAgent::Boot(const SwitchReport& whole,
                                                               const std::string& directory) {
  ASSIGN_OR_RETURN(switchd::StateFile state_file, switchd::StateFile::Open(directory));
  RETURN_IF_ERROR(state_file.Save({}));
  std::unique_ptr<SwitchAgent> agent(new SwitchAgent(*whole.identity, std::move(state_file)));
  RETURN_IF_ERROR(agent->UpdatePorts(whole.ports));
  return agent;
}

SwitchAgent::SwitchAgent(const SwitchIdentity& identity, switchd::StateFile state_file)
    : lldp_{.chassis_id = identity.chassis_id},
      target_({identity.name, identity.domain, identity.profile, *identity.position,
               identity.engine_slots},
              bridge_, std::move(state_file)) {}

SwitchAgent::~SwitchAgent() { SetFrozen(false); }

void SwitchAgent::SetFrozen(bool frozen) {
  bridge_.frozen = frozen;
  bridge_.frozen.notify_all();
}

absl::Status SwitchAgent::UpdatePorts(const std::vector<PortReport>& ports) {
  for (const PortReport& port : ports) {
    bridge_.SetLink(port.name, port.carrier, port.mtu);
    std::vector<LldpNeighbor>& neighbors = lldp_.neighbors[port.name] = {};
    for (const Neighbor& heard : port.neighbors) {
      neighbors.push_back({heard.chassis_id, heard.port_id, heard.system_name});
    }
  }
  RETURN_IF_ERROR(target_.Refresh());
  target_.SetLldp(lldp_);
  return absl::OkStatus();
}

absl::Status SwitchAgent::Serve(const Address& address,
                                std::shared_ptr<tls::Credentials> credentials) {
  if (server_) return absl::OkStatus();
  ASSIGN_OR_RETURN(server_, switchd::Server::Start(address, target_, std::move(credentials)));
  return absl::OkStatus();
}

}  // namespace ualink::sim

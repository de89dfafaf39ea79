// SPDX-License-Identifier: Apache-2.0
#include "sim/ualsim/served_rack.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/tls/authority.h"

namespace ualink::sim {
namespace {

// A rack has at most 144 switches. All listen on one port, as the manager expects. Holding that
// port on an address of no switch keeps two simulators from choosing the same.
constexpr char kManagementPrefix[] = "127.85.0.0/24";
constexpr char kPortHolder[] = "127.85.0.254";

std::string SwitchHost(int index) { return fmt::format("127.85.0.{}", index + 1); }

}  // namespace

absl::StatusOr<std::unique_ptr<ServedRack>> ServedRack::Start(const Rack& rack,
                                                              const std::vector<Address>& managers,
                                                              const std::string& directory,
                                                              const std::string& ca) {
  ASSIGN_OR_RETURN(ReservedPort port, ReservePort(kPortHolder));
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    return absl::FailedPreconditionError(
        fmt::format("cannot make {}: {}; give another --dir", Quoted(directory), error.message()));
  }
  std::unique_ptr<ServedRack> served(new ServedRack(rack, std::move(port), directory));
  if (!ca.empty()) RETURN_IF_ERROR(served->IssueCertificates(ca, managers));
  for (int index = 0; index < rack.switches(); ++index) {
    served->devices_.SetManagementAddress(index, SwitchHost(index));
    RETURN_IF_ERROR(served->Propagate(index));
  }
  RETURN_IF_ERROR(served->WriteManagerConfig(!ca.empty()));
  served->node_agents_ =
      NodeAgents::Start(served->devices_, served->mutex_, managers, served->node_credentials_);
  return served;
}

ServedRack::ServedRack(const Rack& rack, ReservedPort port, std::string directory)
    : port_(std::move(port)),
      directory_(std::move(directory)),
      devices_(rack),
      nodes_(rack.nodes),
      switches_(rack.switches()),
      node_credentials_(rack.nodes),
      switch_credentials_(rack.switches()) {}

absl::Status ServedRack::IssueCertificates(const std::string& ca,
                                           const std::vector<Address>& managers) {
  ASSIGN_OR_RETURN(const auto authority, tls::Authority::Open(ca));
  const auto issue = [&](tls::Identity identity, const std::vector<std::string>& hosts)
      -> absl::StatusOr<std::shared_ptr<tls::Credentials>> {
    identity.domain = rack().name;
    const std::string out = fmt::format("{}/tls/{}", directory_, identity.name);
    RETURN_IF_ERROR(authority->Issue(identity, hosts, tls::kDefaultDays, out).status());
    return tls::LoadCredentials({.tls = *tls::FilesAt({out})}, identity, /*must_be_valid=*/true);
  };
  std::set<std::string> hosts;
  for (const Address& manager : managers)
    hosts.insert(manager.is_unix() ? "127.0.0.1" : manager.host);
  RETURN_IF_ERROR(issue({tls::Role::kManager, "manager"}, {hosts.begin(), hosts.end()}).status());
  for (int node = 0; node < rack().nodes; ++node) {
    ASSIGN_OR_RETURN(
        node_credentials_[node],
        issue({tls::Role::kNode, rack().HostName(node), static_cast<uint16_t>(node)}, {}));
  }
  for (int index = 0; index < rack().switches(); ++index) {
    ASSIGN_OR_RETURN(switch_credentials_[index],
                     issue({tls::Role::kSwitch, rack().SwitchName(index)}, {SwitchHost(index)}));
  }
  return absl::OkStatus();
}

absl::Status ServedRack::WriteManagerConfig(bool with_tls) const {
  const std::string path = directory_ + "/ualfmd.yaml";
  std::ofstream file(path);
  file << fmt::format("domain: \"{}\"\nprofile: {}\nmanagement_prefixes: [{}]\ngnmi_port: {}\n",
                      rack().name, rack().profile, kManagementPrefix, port_.number);
  const std::filesystem::path own = std::filesystem::absolute(directory_) / "tls" / "manager";
  file << (with_tls ? fmt::format("tls: {}\n", own.string()) : "insecure: true\n");
  file.close();
  if (file) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("cannot write {}; give another --dir", Quoted(path)));
}

Address ServedRack::SwitchAddress(int index) const {
  return ParseAddress(fmt::format("{}:{}", SwitchHost(index), port_.number)).value();
}

void ServedRack::FaultState::Take(Action action) {
  switch (action) {
    case Action::kFail:
      failed = wiped = true;
      break;
    case Action::kFreeze:
      frozen = true;
      break;
    case Action::kCut:
      cut = true;
      break;
    case Action::kRestore:
      failed = frozen = cut = false;
      break;
    case Action::kReplace:
      wiped = true;
      frozen = false;
      break;
  }
}

absl::Status ServedRack::Do(Action action, const Parts& parts) {
  return Change([&] {
    for (const size_t cable : parts.cables) devices_.SetPlugged(cable, action == Action::kRestore);
    for (const int node : parts.nodes) ActOnNode(action, node);
    for (const int index : parts.switches) ActOnSwitch(action, index);
  });
}

void ServedRack::ActOnNode(Action action, int node) {
  using enum NodeAgents::State;
  FaultState& faults = nodes_[node];
  const bool had_failed = faults.failed;
  faults.Take(action);
  if (faults.failed != had_failed) devices_.SetNodePower(node, !faults.failed);
  if (action == Action::kReplace) devices_.ReplaceNode(node);
  if (faults.frozen) return node_agents_->Set(node, kFrozen);
  if (std::exchange(faults.wiped, false)) node_agents_->Set(node, kStopped);
  node_agents_->Set(node, faults.failed || faults.cut ? kStopped : kRunning);
}

void ServedRack::ActOnSwitch(Action action, int index) {
  FaultState& faults = switches_[index].faults;
  const bool had_failed = faults.failed;
  faults.Take(action);
  if (faults.failed != had_failed) devices_.SetSwitchPower(index, !faults.failed);
  if (action == Action::kReplace) devices_.ReplaceSwitch(index);
}

absl::Status ServedRack::SwapCables(size_t a, size_t b) {
  return Change([&] { devices_.SwapCables(a, b); });
}

absl::Status ServedRack::SetLldp(Lldp lldp, const Parts& parts) {
  using enum SimulatedRack::End;
  return Change([&] {
    for (size_t cable = 0; cable < devices_.cables().size(); ++cable) {
      SimulatedRack::LldpQuirks quirks{.mac_port_id = lldp == Lldp::kMacPortIds};
      if (lldp == Lldp::kStraySender) quirks.strays = {SimulatedRack::Firmware(cable)};
      const Rack::Cable& ends = devices_.cables()[cable];
      const bool both = std::ranges::count(parts.cables, cable) > 0;
      if (both || std::ranges::count(parts.nodes, ends.node) > 0) {
        devices_.SetLldpQuirks(cable, kNode, quirks);
      }
      if (both || std::ranges::count(parts.switches, ends.switch_index) > 0) {
        devices_.SetLldpQuirks(cable, kSwitch, quirks);
      }
    }
  });
}

absl::Status ServedRack::SetOpenWindows(int accelerator, uint32_t count) {
  return Change([&] { devices_.SetOpenWindows(accelerator, count); });
}

absl::Status ServedRack::Change(const std::function<void()>& change) {
  std::unique_lock lock(mutex_);
  change();
  node_agents_->Report();
  lock.unlock();
  absl::Status first_failure;
  for (int index = 0; index < rack().switches(); ++index) first_failure.Update(Propagate(index));
  return first_failure;
}

// A server takes a while to stop, so this holds the mutex only to read the devices.
absl::Status ServedRack::Propagate(int index) {
  auto& [faults, agent] = switches_[index];
  if (agent) agent->SetFrozen(faults.frozen);
  if (faults.frozen) return absl::OkStatus();
  if (std::exchange(faults.wiped, false) && agent) {
    agent->StopServing();
    writes_to_former_switches_ += std::exchange(agent, nullptr)->writes();
  }
  if (faults.failed) return absl::OkStatus();

  std::unique_lock lock(mutex_);
  const std::optional<SwitchReport> report =
      agent ? devices_.TakeChanges(index) : devices_.Connect(index, std::nullopt);
  lock.unlock();
  if (!agent) {
    ASSIGN_OR_RETURN(agent,
                     SwitchAgent::Boot(*report, directory_ + "/" + rack().SwitchName(index)));
  } else if (report) {
    RETURN_IF_ERROR(agent->UpdatePorts(report->ports));
  }
  if (!faults.cut) return agent->Serve(SwitchAddress(index), switch_credentials_[index]);
  agent->StopServing();
  return absl::OkStatus();
}

ServedRack::Counts ServedRack::Count() {
  Counts counts{.writes = writes_to_former_switches_};
  for (const auto& [faults, agent] : switches_) {
    if (!agent) continue;
    counts.writes += agent->writes();
    if (faults.wiped) continue;
    const switchd::BridgeTables tables = agent->tables();
    for (const auto& [name, port] : tables.ports) counts.ports += !port.vlans.empty();
    counts.macs += tables.macs.size();
  }
  const std::lock_guard lock(mutex_);
  counts.writes += node_agents_->writes();
  for (int accelerator = 0; accelerator < rack().accelerators(); ++accelerator) {
    const std::optional<AcceleratorConfig>& config = devices_.config(accelerator);
    counts.members += config && config->vpod != kNoVpod;
  }
  return counts;
}

}  // namespace ualink::sim

// SPDX-License-Identifier: Apache-2.0
//
// ualswitchd: a gNMI target that programs a Linux bridge.
#include <algorithm>
#include <thread>

#include "common/base/journal_ids.h"
#include "common/base/reload_signal.h"
#include "common/base/status_macros.h"
#include "common/base/supervision.h"
#include "common/base/version.h"
#include "common/domain/planes.h"
#include "common/net/tls/credentials.h"
#include "common/net/tls/flags.h"
#include "daemon/switch/config.h"
#include "daemon/switch/engine_port.h"
#include "daemon/switch/linux_bridge.h"
#include "daemon/switch/marks.h"
#include "daemon/switch/server.h"

namespace ualink::switchd {
namespace {

// The loop pauses after publishing events, so that a burst, as from a failed tray, is batched.
constexpr std::chrono::milliseconds kBatchWindow{20};

// Passes the bridge's events to the Switch, on a thread of its own.
class EventLoop {
 public:
  EventLoop(const LinuxBridge& bridge, Switch& target)
      : thread_([this, &bridge, &target](std::stop_token stop) { Run(bridge, target, stop); }) {}

  bool Responds(std::chrono::milliseconds timeout) {
    iteration_done_.Clear();
    wake_.Signal();
    return iteration_done_.WaitFor(timeout);
  }

 private:
  void Run(const LinuxBridge& bridge, Switch& target, const std::stop_token& stop) {
    const std::stop_callback wake_to_stop(stop, [&] { wake_.Signal(); });
    absl::Status last;
    while (!stop.stop_requested()) {
      if (!bridge.WaitForWork(wake_.fd())) wake_.Clear();
      const absl::Status status = target.Refresh();
      if (std::exchange(last, status) != status && !status.ok()) LogWarning("{}; retrying", status);
      iteration_done_.Signal();
      std::this_thread::sleep_for(kBatchWindow);
    }
  }

  Wakeup wake_;
  Wakeup iteration_done_;
  std::jthread thread_;
};

std::string StatusLine(const Config& config, Switch& target) {
  const auto every = [](oc::Field field) {
    const oc::Node* leaf = oc::LeavesOf(field).back();
    return oc::Location{leaf, oc::Keys::Any(leaf->key_count)};
  };
  const absl::StatusOr<Snapshot> now = target.Read(std::vector{
      every(oc::Field::kOperStatus), every(oc::Field::kVlanId), every(oc::Field::kElectionIdHigh)});
  if (!now.ok()) return std::string(now.status().message());
  const std::vector<oc::LeafValue>& ports = now->values[0];
  const auto is_up = [](const oc::LeafValue& port) {
    return port.value == oc::Value(std::string("UP"));
  };
  const uint64_t term = std::get<uint64_t>(now->values[2].at(0).value.value());
  return fmt::format(
      "{} on {}: {} of {} ports up, {} VLANs; {}", config.identity.name, config.listen.text,
      std::ranges::count_if(ports, is_up), ports.size(), now->values[1].size(),
      term == 0 ? "no manager has claimed it" : fmt::format("claimed in term {}", term));
}

absl::Status Run(const std::string& config_path, const tls::TransportFlags& flags,
                 bool observe_only, bool check_config) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(config_path, flags));
  const tls::Identity own{.role = tls::Role::kSwitch, .domain = config.identity.domain};
  ASSIGN_OR_RETURN(const auto credentials,
                   tls::LoadCredentials(config.transport, own, check_config));
  if (check_config) return absl::OkStatus();
  observe_only |= config.observe_only;
  ASSIGN_OR_RETURN(StateFile state_file, StateFile::Open(config.runtime_dir));
  if (credentials) RETURN_IF_ERROR(credentials->KeepRevocationsIn(config.state_dir));

  SetJournalOwner({"SWITCH", config.identity.name});
  const StopSignal stop;
  const ReloadSignal hang_up;
  const std::jthread reloader = hang_up.OnEach(LogNothingToReload);
  ASSIGN_OR_RETURN(const auto bridge, LinuxBridge::Open({.name = config.bridge,
                                                         .port_patterns = config.port_patterns,
                                                         .take_over = config.take_over_bridge,
                                                         .observe_only = observe_only}));
  EnginePort engine(config.bridge, NumberOf(config.identity.position),
                    config.identity.reduce_slots);
  Switch target(config.identity, *bridge, std::move(state_file),
                [&](const Grants& grants) { engine.SetGrants(grants); });
  const LldpWatcher lldp(config.lldpd_socket,
                         [&](const LldpState& state) { target.SetLldp(state); });
  ASSIGN_OR_RETURN(const auto server, Server::Start(config.listen, target, credentials));

  LogEntry(Severity::kInfo, messages::kSwitchAgentStarted,
           fmt::format("switch {} {} bridge {} on {}", config.identity.name,
                       observe_only ? "observes" : "serves", config.bridge, config.listen.text));
  const std::jthread marker = observe_only ? std::jthread() : KeepPortsMarking(config);
  EventLoop loop(*bridge, target);
  SuperviseUntil(stop, {.responds = [&](auto timeout) { return loop.Responds(timeout); },
                        .status = [&] { return StatusLine(config, target); }});
  return absl::OkStatus();
}

}  // namespace
}  // namespace ualink::switchd

int main(int argc, char** argv) {
  CLI::App app("Serves a VLAN-filtering Linux bridge over gNMI, as a scale-up switch.",
               "ualswitchd");
  std::string config_path = "/etc/ualink/ualswitchd.yaml";
  ualink::tls::TransportFlags transport;
  bool observe_only = false;
  bool check_config = false;
  app.add_option("--config", config_path, "The configuration file")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_flag("--check-config", check_config, "Check the files, and exit");
  ualink::tls::AddFlags(app, transport);
  app.add_flag("--observe-only", observe_only, "Serve the bridge as it is, and change nothing");
  app.set_version_flag("--version", ualink::Version());
  app.footer(
      "Examples:\n"
      "  ualswitchd --check-config\n"
      "  ualswitchd --config tray0-sw0.yaml --tls tls/tray0-sw0");
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(
      ualink::switchd::Run(config_path, transport, observe_only, check_config));
}

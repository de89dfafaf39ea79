// SPDX-License-Identifier: Apache-2.0
#include <algorithm>

#include "daemon/common/flags.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/supervision.h"
#include "daemon/common/version.h"
#include "daemon/doctor/service.h"
#include "daemon/manager/config.h"
#include "daemon/manager/manager.h"
#include "daemon/manager/openconfig/driver.h"
#include "daemon/manager/server.h"
#include "daemon/sim/simulator.h"
#include "daemon/store/sqlite_store.h"
#include "daemon/telemetry/metrics.h"
#include "daemon/telemetry/telemetry.h"

namespace ualink {
namespace {

struct Flags {
  std::string config = "/etc/ualink/ualfmd.yaml";
  std::optional<std::string> state_dir;
  std::vector<std::string> listen;
  std::vector<std::string> node_listen;
  std::optional<std::string> metrics_listen;
  std::optional<std::string> rack;
  bool insecure = false;
  bool observe_only = false;
  bool check_config = false;
};

absl::StatusOr<Address> ParseAllowed(const std::string& text, bool insecure) {
  ASSIGN_OR_RETURN(Address address, ParseAddress(text));
  RETURN_IF_ERROR(CheckPlainTextAllowed(address, insecure));
  return address;
}

absl::StatusOr<std::vector<Address>> ParseAll(const std::vector<std::string>& texts,
                                              bool insecure) {
  std::vector<Address> addresses;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(addresses.emplace_back(), ParseAllowed(text, insecure));
  }
  return addresses;
}

// For a stored address that an earlier run was allowed to dial, and this one is not.
class ForbiddenSwitch final : public SwitchDriver {
  void Apply(TableDelta) override {}
  void Reconnect() override {}
};

SwitchDialer RealDialer(bool insecure) {
  return [insecure](const std::string& address, Term term, bool claim,
                    SwitchListener& listener) -> std::unique_ptr<SwitchDriver> {
    const absl::Status allowed = ParseAllowed(address, insecure).status();
    if (allowed.ok()) return DialOpenConfig(address, term, claim, listener);
    listener.OnLost(std::string(allowed.message()));
    return std::make_unique<ForbiddenSwitch>();
  };
}

// A flag replaces the key of the same name.
absl::StatusOr<ManagerConfig> Configure(const Flags& flags) {
  ManagerConfig config{.insecure = flags.insecure};
  if (!flags.rack) {
    ASSIGN_OR_RETURN(config, LoadConfig(flags.config, flags.insecure));
  }
  if (flags.state_dir) config.state_dir = *flags.state_dir;
  if (!flags.listen.empty()) {
    ASSIGN_OR_RETURN(config.listen, ParseAll(flags.listen, config.insecure));
  }
  if (!flags.node_listen.empty()) {
    ASSIGN_OR_RETURN(config.node_listen, ParseAll(flags.node_listen, config.insecure));
  }
  if (flags.metrics_listen) {
    ASSIGN_OR_RETURN(config.metrics_listen, ParseAllowed(*flags.metrics_listen, config.insecure));
    if (config.metrics_listen->is_unix()) {
      return absl::InvalidArgumentError(fmt::format("--metrics-listen: {}", kMetricsNeedTcp));
    }
  }
  return config;
}

struct Listeners {
  std::vector<Listener> api;
  std::vector<Listener> nodes;
  std::unique_ptr<MetricsServer> metrics;
};

absl::StatusOr<Listeners> Listen(const ManagerConfig& config) {
  std::optional<std::vector<gid_t>> api_groups;
  std::optional<std::vector<gid_t>> node_groups;
  if (config.admin_group) {
    api_groups = {config.admin_group->id, config.reader_group.value_or(*config.admin_group).id};
    node_groups.emplace();
  }
  Listeners listeners;
  for (const Address& address : config.listen) {
    ASSIGN_OR_RETURN(Listener listener, Listener::Open(address, api_groups));
    listeners.api.push_back(std::move(listener));
  }
  for (const Address& address : config.node_listen) {
    ASSIGN_OR_RETURN(Listener listener, Listener::Open(address, node_groups));
    listeners.nodes.push_back(std::move(listener));
  }
  if (config.metrics_listen) {
    ASSIGN_OR_RETURN(listeners.metrics, MetricsServer::Open(*config.metrics_listen));
  }
  return listeners;
}

std::string StatusLine(const Snapshot& now) {
  if (!now.writes_held.empty()) return "writes are held: " + now.writes_held;
  LinkCount links;
  for (const auto& [slot, node] : now.nodes) links += node->link_count;
  const auto unhealthy = std::ranges::count_if(
      now.vpods, [](const auto& vpod) { return vpod.second->health != VpodHealth::kHealthy; });
  return fmt::format(
      "{}, term {}: {} accelerators, {} of {} links up, {} vPods ({} not healthy); devices: {} "
      "pending, {} unreachable, {} kept out",
      now.fabric.domain, now.fabric.term, now.accelerators.size(), links.up, links.total,
      now.vpods.size(), unhealthy, now.pending.size(), now.unreachable.size(), now.kept_out.size());
}

absl::Status Run(const Flags& flags) {
  const StopSignal stop;
  ASSIGN_OR_RETURN(ManagerConfig config, Configure(flags));
  std::unique_ptr<Simulator> simulator;
  if (flags.rack) {
    ASSIGN_OR_RETURN(const Rack rack, LoadRack(*flags.rack));
    simulator = std::make_unique<Simulator>(rack);
    config.settings = simulator->settings();
  }
  config.settings.observe_only |= flags.observe_only;
  if (flags.check_config) return absl::OkStatus();

  RestrictChangesTo(config.admin_group);
  // The store says who holds it, which helps more than a busy address does. The listeners come
  // before the term, so that a manager that cannot serve leaves no trace in the devices.
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(config.state_dir));
  ASSIGN_OR_RETURN(Listeners listeners, Listen(config));
  ASSIGN_OR_RETURN(const std::unique_ptr<Manager> manager,
                   Manager::Start(config.settings, simulator != nullptr, std::move(store),
                                  simulator ? simulator->dialer() : RealDialer(config.insecure)));
  const std::unique_ptr<Telemetry> telemetry = Telemetry::Start(*manager, simulator.get());
  const std::unique_ptr<MetricsServer> metrics = std::move(listeners.metrics);
  if (metrics) metrics->Serve(MakeMetrics(telemetry->hub(), CountEachKindOfFinding));

  // A service belongs to one server, so each listener gets its own.
  std::vector<std::unique_ptr<Server>> servers;
  for (Listener& listener : listeners.api) {
    std::vector<NamedService> api = {FabricApi(*manager), telemetry->Api(),
                                     DoctorApi(telemetry->hub())};
    ASSIGN_OR_RETURN(servers.emplace_back(), Server::Start(std::move(listener), std::move(api)));
  }
  for (Listener& listener : listeners.nodes) {
    std::vector<NamedService> for_nodes = {NodeApi(*manager), telemetry->NodeApi()};
    ASSIGN_OR_RETURN(
        servers.emplace_back(),
        Server::Start(std::move(listener), std::move(for_nodes), kMaxNodeMessageBytes));
  }
  const FabricRecord fabric = manager->Read()->fabric;
  LogInfo("ualfmd {} {} domain {} in term {}", Version(),
          config.settings.observe_only ? "observes" : "manages", fabric.domain, fabric.term);
  if (simulator) {
    simulator->ConnectNodes(*manager);
  } else if (config.node_listen.empty()) {
    LogWarning("no node can dial in; give node_listen an address in {}", flags.config);
  }

  SuperviseUntil(stop, {.responds = [&](auto patience) { return manager->Responds(patience); },
                        .status = [&] { return StatusLine(*manager->Read()); }});
  manager->Quiesce();
  return absl::OkStatus();
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) {
  ualink::Flags flags;
  CLI::App app("The UALink fabric manager: discovers a rack, and keeps its vPods programmed.",
               "ualfmd");
  app.set_version_flag("--version", ualink::Version());
  auto* config = app.add_option("--config", flags.config, "The configuration file")
                     ->type_name("FILE")
                     ->capture_default_str();
  app.add_flag("--check-config", flags.check_config, "Check the file and the flags, and exit");
  const ualink::ManagerConfig defaults;
  app.add_option("--state-dir", flags.state_dir, "Where the state is kept")
      ->type_name("DIR")
      ->default_str(defaults.state_dir);
  app.add_option("--listen", flags.listen, "Where to serve the API: unix:PATH or HOST:PORT")
      ->type_name("ADDR")
      ->default_str(defaults.listen[0].text);
  auto* node_listen =
      app.add_option("--node-listen", flags.node_listen, "Where node agents dial in")
          ->type_name("ADDR");
  app.add_option("--metrics-listen", flags.metrics_listen, "Where to serve Prometheus metrics")
      ->type_name("HOST:PORT");
  app.add_option("--simulate", flags.rack, "Manage simulated devices, built from a rack file")
      ->type_name("RACK")
      ->excludes(config, node_listen);
  app.add_flag("--insecure", flags.insecure, "Allow plain text beyond this machine");
  app.add_flag("--observe-only", flags.observe_only,
               "Watch another manager's rack, and write to no device");
  app.footer(
      "A flag replaces the key of the same name in the configuration file.\n\n"
      "Examples:\n"
      "  ualfmd --check-config\n"
      "  ualfmd --config rack1.yaml --node-listen 192.0.2.1:9340 --insecure\n"
      "  ualfmd --simulate racks/helios-72.yaml --listen unix:/tmp/ualfmd.sock "
      "--state-dir /tmp/ualfmd");
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::Run(flags));
}

// SPDX-License-Identifier: Apache-2.0
#include <algorithm>

#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/supervision.h"
#include "daemon/common/version.h"
#include "daemon/doctor/service.h"
#include "daemon/manager/config.h"
#include "daemon/manager/manager.h"
#include "daemon/manager/server.h"
#include "daemon/manager/switches/driver.h"
#include "daemon/rpc/channel.h"
#include "daemon/sim/simulator.h"
#include "daemon/store/sqlite_store.h"
#include "daemon/telemetry/metrics.h"
#include "daemon/telemetry/metrics_server.h"
#include "daemon/telemetry/telemetry.h"
#include "daemon/tls/flags.h"

namespace ualink {
namespace {

constexpr char kDefaultConfig[] = "/etc/ualink/ualfmd.yaml";

struct Flags {
  std::optional<std::string> config;
  std::optional<std::string> state_dir;
  std::vector<std::string> listen;
  std::vector<std::string> node_listen;
  std::optional<std::string> metrics_listen;
  std::optional<std::string> rack;
  tls::TransportFlags transport;
  bool observe_only = false;
  bool check_config = false;
};

absl::StatusOr<Address> ParseAllowed(const std::string& text, bool tcp_allowed) {
  ASSIGN_OR_RETURN(Address address, ParseAddress(text));
  RETURN_IF_ERROR(CheckPlainTextAllowed(address, tcp_allowed));
  return address;
}

absl::StatusOr<std::vector<Address>> ParseAll(const std::vector<std::string>& texts,
                                              bool tcp_allowed) {
  std::vector<Address> addresses;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(addresses.emplace_back(), ParseAllowed(text, tcp_allowed));
  }
  return addresses;
}

// For a stored address that an earlier run was allowed to dial, and this one is not.
class ForbiddenSwitch final : public SwitchDriver {
  void Apply(TableDelta) override {}
  void Reconnect() override {}
};

SwitchDialer RealDialer(const ManagerConfig& config) {
  return [tcp_allowed = config.transport.allows_tcp(), access = config.switch_access](
             const std::string& address, Term term, bool claim,
             SwitchListener& listener) -> std::unique_ptr<SwitchDriver> {
    const absl::Status allowed = ParseAllowed(address, tcp_allowed).status();
    if (allowed.ok()) return switches::Dial(address, access.For(address), term, claim, listener);
    listener.OnLost(std::string(allowed.message()));
    return std::make_unique<ForbiddenSwitch>();
  };
}

// A flag replaces the key of the same name.
absl::StatusOr<ManagerConfig> Configure(const Flags& flags) {
  ManagerConfig config;
  if (flags.rack && !flags.config) {
    ASSIGN_OR_RETURN(config.transport,
                     tls::ChooseTransport(flags.transport, {}, tls::kDaemonVariable));
  } else {
    ASSIGN_OR_RETURN(config, LoadConfig(flags.config.value_or(kDefaultConfig), flags.transport,
                                        flags.rack.has_value()));
  }
  const bool tcp_allowed = config.transport.allows_tcp();
  if (flags.state_dir) config.state_dir = *flags.state_dir;
  if (!flags.listen.empty()) {
    ASSIGN_OR_RETURN(config.listen, ParseAll(flags.listen, tcp_allowed));
  }
  if (!flags.node_listen.empty()) {
    ASSIGN_OR_RETURN(config.node_listen, ParseAll(flags.node_listen, tcp_allowed));
  }
  if (flags.metrics_listen) {
    ASSIGN_OR_RETURN(config.metrics_listen, ParseAllowed(*flags.metrics_listen, tcp_allowed));
    if (config.metrics_listen->is_unix()) {
      return absl::InvalidArgumentError(fmt::format("--metrics-listen: {}", kMetricsNeedTcp));
    }
  }
  return config;
}

struct Listeners {
  std::vector<Listener> api;
  std::vector<Listener> nodes;
  std::optional<Listener> metrics;
};

absl::StatusOr<Listeners> Listen(const ManagerConfig& config) {
  std::optional<std::vector<gid_t>> api_groups;
  std::optional<std::vector<gid_t>> node_groups;
  if (const std::optional<rpc::Group>& admins = config.local_roles.admins) {
    api_groups = {admins->id, config.reader_group.value_or(*admins).id};
    for (const auto& [tenant, group] : config.local_roles.tenants) api_groups->push_back(group.id);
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
    ASSIGN_OR_RETURN(Listener listener, Listener::Open(*config.metrics_listen));
    listeners.metrics.emplace(std::move(listener));
  }
  return listeners;
}

// The rack file describes the devices, and the configuration the rest.
void Simulate(const Simulator& simulator, ManagerConfig& config) {
  const Settings rack = simulator.settings();
  config.settings.domain = rack.domain;
  config.settings.profile = rack.profile;
  config.settings.locate_switch = rack.locate_switch;
  config.settings.switches.clear();
  config.node_listen.clear();
}

absl::StatusOr<std::unique_ptr<Server>> Serve(Listener listener, std::vector<NamedService> services,
                                              const ServerOptions& options) {
  const std::string address = listener.address().text;
  ASSIGN_OR_RETURN(auto server, Server::Start(std::move(listener), services, options));
  for (const NamedService& one : services) LogInfo("serving {} on {}", one.name, address);
  return server;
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
    Simulate(*simulator, config);
  }
  config.settings.observe_only |= flags.observe_only;
  ASSIGN_OR_RETURN(
      const auto credentials,
      tls::LoadCredentials(config.transport, {tls::Role::kManager}, flags.check_config));
  if (flags.check_config) return absl::OkStatus();

  rpc::DialWith(credentials);
  // The store says who holds it, which helps more than a busy address does. The listeners come
  // before the term, so that a manager that cannot serve leaves no trace in the devices.
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(config.state_dir));
  ASSIGN_OR_RETURN(Listeners listeners, Listen(config));
  ASSIGN_OR_RETURN(const std::unique_ptr<Manager> manager,
                   Manager::Start(config.settings, simulator != nullptr, std::move(store),
                                  simulator ? simulator->dialer() : RealDialer(config)));
  const std::unique_ptr<Telemetry> telemetry =
      Telemetry::Start(*manager, simulator.get(), config.switch_access);
  std::unique_ptr<MetricsServer> metrics;
  if (listeners.metrics) {
    metrics = MetricsServer::Start(*std::move(listeners.metrics), credentials,
                                   MakeMetrics(telemetry->hub(), CountEachKindOfFinding));
  }

  ServerOptions options{.credentials = credentials, .local = config.local_roles};
  std::vector<std::unique_ptr<Server>> servers;
  for (Listener& listener : listeners.api) {
    std::vector<NamedService> api = {FabricApi(*manager), telemetry->Api(),
                                     DoctorApi(telemetry->hub())};
    ASSIGN_OR_RETURN(servers.emplace_back(), Serve(std::move(listener), std::move(api), options));
  }
  options.max_message_bytes = rpc::LimitsOf(tls::Role::kNode).message_bytes;
  for (Listener& listener : listeners.nodes) {
    std::vector<NamedService> for_nodes = {NodeApi(*manager), telemetry->NodeApi()};
    ASSIGN_OR_RETURN(servers.emplace_back(),
                     Serve(std::move(listener), std::move(for_nodes), options));
  }
  const FabricRecord fabric = manager->Read()->fabric;
  LogInfo("ualfmd {} {} domain {} in term {}", Version(),
          config.settings.observe_only ? "observes" : "manages", fabric.domain, fabric.term);
  if (simulator) {
    simulator->ConnectNodes(*manager);
  } else if (config.node_listen.empty()) {
    LogWarning("no node can dial in; give node_listen an address in {}",
               flags.config.value_or(kDefaultConfig));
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
  app.add_option("--config", flags.config, "The configuration file")
      ->type_name("FILE")
      ->default_str(ualink::kDefaultConfig);
  app.add_flag("--check-config", flags.check_config, "Check the files and the flags, and exit");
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
      ->excludes(node_listen);
  ualink::tls::AddFlags(app, flags.transport);
  app.add_flag("--observe-only", flags.observe_only,
               "Watch another manager's rack, and write to no device");
  app.footer(
      "A flag replaces the key of the same name in the configuration file.\n\n"
      "Examples:\n"
      "  ualfmd --check-config\n"
      "  ualfmd --config rack1.yaml --node-listen 192.0.2.1:9340 --tls tls/head\n"
      "  ualfmd --simulate racks/helios-72.yaml --listen unix:/tmp/ualfmd.sock "
      "--state-dir /tmp/ualfmd");
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::Run(flags));
}

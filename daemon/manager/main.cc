// SPDX-License-Identifier: Apache-2.0
#include <malloc.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/reload_signal.h"
#include "common/base/status_macros.h"
#include "common/base/version.h"
#include "common/net/config_keys.h"
#include "common/net/rpc/channel.h"
#include "common/net/tls/certificates.h"
#include "common/net/tls/flags.h"
#include "daemon/manager/ha/health_check.h"
#include "daemon/manager/ha/leader_controller.h"
#include "daemon/manager/ha/leader_services.h"
#include "daemon/manager/ha/leader_session.h"
#include "daemon/manager/real_devices.h"
#include "daemon/manager/reload.h"
#include "daemon/manager/simulated/simulator.h"
#include "daemon/manager/store/etcd/election.h"
#include "daemon/manager/store/records.h"
#include "daemon/manager/store/sqlite_store.h"
#include "daemon/manager/telemetry/metrics_server.h"

namespace ualink {
namespace {

constexpr char kDefaultConfig[] = "/etc/ualink/ualfmd.yaml";

struct Flags {
  std::optional<std::string> config;
  std::optional<std::string> name;
  std::optional<std::string> state_dir;
  std::optional<std::string> store;
  std::optional<std::string> store_tls;
  std::vector<std::string> listen;
  std::vector<std::string> node_listen;
  std::optional<std::string> metrics_listen;
  std::optional<std::string> rack;
  tls::TransportFlags transport;
  bool observe_only = false;
  bool check_config = false;
};

absl::StatusOr<std::vector<Address>> ParseAll(const std::vector<std::string>& texts,
                                              bool tcp_allowed) {
  std::vector<Address> addresses;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(addresses.emplace_back(), ParseAllowed(text, tcp_allowed));
  }
  return addresses;
}

absl::Status ChooseStore(const Flags& flags, ManagerConfig& config) {
  if (flags.state_dir) config.state_dir = *flags.state_dir;
  if (flags.store) {
    ASSIGN_OR_RETURN(config.etcd, etcd::ParseStore(*flags.store));
  }
  if (flags.store_tls) {
    ASSIGN_OR_RETURN(config.store_tls, tls::FilesFrom("--store-tls", *flags.store_tls));
  }
  if (flags.name && !IsValidName(*flags.name)) {
    return absl::InvalidArgumentError(fmt::format("--name {}: {}", Quoted(*flags.name), kNameRule));
  }
  config.name = flags.name.value_or(config.name.empty() ? HostName() : config.name);
  if (!config.etcd) {
    config.store_tls.reset();
  } else if (config.settings.observe_only) {
    return absl::InvalidArgumentError(
        "a manager that only observes must not take the lead of a rack; give it --store sqlite");
  } else if (config.store_tls) {
    config.store_tls->roleless = true;
    // A file that cannot be read is reported when it is loaded.
    const std::optional<tls::Files>& rack = config.transport.tls;
    if (rack && tls::IsIssuedBy(rack->ca, config.store_tls->certificate).value_or(false)) {
      return absl::FailedPreconditionError(fmt::format(
          "{}: it is from the rack's CA, so etcd would let in every node and tenant too; give etcd "
          "a CA of its own",
          config.store_tls->certificate));
    }
  } else if (!config.transport.insecure) {
    // Every node and tenant has a certificate from the rack's CA, so etcd must not trust that.
    return absl::FailedPreconditionError(
        "etcd needs a certificate from its own CA; give the directory with --store-tls or the key "
        "store_tls, or allow plain text, with no authentication, by --insecure");
  }
  return absl::OkStatus();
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
  config.settings.observe_only |= flags.observe_only;
  RETURN_IF_ERROR(ChooseStore(flags, config));
  if (!flags.listen.empty()) {
    ASSIGN_OR_RETURN(config.listen, ParseAll(flags.listen, tcp_allowed));
  }
  if (!flags.node_listen.empty()) {
    ASSIGN_OR_RETURN(config.node_listen, ParseAll(flags.node_listen, tcp_allowed));
  }
  // A simulated rack has no listener for nodes, and is treated as one over TCP would be.
  const std::vector<Address>& nodes = config.node_listen;
  config.settings.insecure = config.transport.insecure &&
                             (nodes.empty() || !std::ranges::all_of(nodes, &Address::is_unix));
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
  Listeners listeners;
  for (const Address& address : config.listen) {
    ASSIGN_OR_RETURN(Listener listener, Listener::Open(address, config.local_roles.Groups()));
    listeners.api.push_back(std::move(listener));
  }
  for (const Address& address : config.node_listen) {
    ASSIGN_OR_RETURN(Listener listener, Listener::Open(address));
    listeners.nodes.push_back(std::move(listener));
  }
  if (config.metrics_listen) {
    ASSIGN_OR_RETURN(Listener listener, Listener::Open(*config.metrics_listen));
    listeners.metrics.emplace(std::move(listener));
  }
  return listeners;
}

// The rack file describes the devices, and the configuration the rest.
void Simulate(const Rack& devices, ManagerConfig& config) {
  const Settings rack = Simulator::SettingsOf(devices);
  config.settings.domain = rack.domain;
  config.settings.profile = rack.profile;
  config.settings.locate_switch = rack.locate_switch;
  config.settings.switches.clear();
  config.node_listen.clear();
}

// Where other machines can reach the API; or else where this one can.
std::vector<std::string> AddressesOf(const std::vector<Listener>& api) {
  const auto is_tcp = [](const Listener& listener) { return !listener.address().is_unix(); };
  std::vector<std::string> addresses;
  for (const Listener& listener : api) {
    const Address& address = listener.address();
    if (address.is_unix() && std::ranges::any_of(api, is_tcp)) continue;
    const bool is_wildcard = address.host == "0.0.0.0" || address.host == "::";
    addresses.push_back(is_wildcard ? fmt::format("{}:{}", HostName(), address.port)
                                    : address.text);
  }
  return addresses;
}

absl::StatusOr<std::unique_ptr<Election>> OpenElection(
    const ManagerConfig& config, std::shared_ptr<tls::Credentials> for_store) {
  if (config.etcd) {
    return etcd::OpenElection(*config.etcd, config.settings.domain, std::move(for_store),
                              config.lease);
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(config.state_dir));
  return SingleNodeElection(std::move(store));
}

using Servers = std::vector<std::unique_ptr<Server>>;

absl::Status Serve(std::vector<Listener> listeners, const std::vector<NamedService>& services,
                   const ServerOptions& options, Servers& servers) {
  for (Listener& listener : listeners) {
    const std::string address = listener.address().text;
    ASSIGN_OR_RETURN(auto server, Server::Start(std::move(listener), services, options));
    servers.push_back(std::move(server));
    for (const NamedService& one : services) LogInfo("serving {} on {}", one.name, address);
  }
  return absl::OkStatus();
}

// By default glibc has up to eight arenas for each core, and each keeps most of what was freed in
// it. Every call and scrape has a thread of its own, so in time each arena would hold a whole
// diagnosis. This must run before the first thread starts.
void BoundAllocator() {
  mallopt(M_ARENA_MAX, 1);
  // Answers are built of many small pieces and freed whole. Put off, merging them costs more.
  mallopt(M_MXFAST, 0);
}

absl::Status Run(const Flags& flags) {
  const StopSignal stop;
  const ReloadSignal hang_up;
  ASSIGN_OR_RETURN(ManagerConfig config, Configure(flags));
  std::optional<Rack> rack;
  if (flags.rack) {
    ASSIGN_OR_RETURN(rack, LoadRack(*flags.rack));
    Simulate(*rack, config);
  }
  const tls::Identity own{.role = tls::Role::kManager, .domain = config.settings.domain};
  ASSIGN_OR_RETURN(const auto credentials,
                   tls::LoadCredentials(config.transport, own, flags.check_config));
  ASSIGN_OR_RETURN(const auto for_store,
                   tls::LoadCredentials({.tls = config.store_tls}, own, flags.check_config));
  if (flags.check_config) return absl::OkStatus();

  rpc::SetClientCredentials(credentials);
  // The store says who holds it, which helps more than a busy address does. The listeners come
  // before the term, so that a manager that cannot serve leaves no trace in the devices.
  ASSIGN_OR_RETURN(std::unique_ptr<Election> election, OpenElection(config, for_store));
  ASSIGN_OR_RETURN(Listeners listeners, Listen(config));
  const auto begin_session = [&](std::unique_ptr<Store> store) {
    return LeaderSession::Begin(config.settings, config.etcd ? config.name : "",
                                rack ? std::make_unique<Simulator>(*rack) : MakeRealDevices(config),
                                std::move(store), {credentials, for_store});
  };
  // So that a standby refuses the revoked too, and has their list when it takes the lead.
  RevocationLoader stored_revocations(credentials);
  const auto stand_by = [&](const Election& joined) {
    stored_revocations.Load(DecodeRevocations(std::bind_front(&Election::Peek, &joined)));
  };
  ASSIGN_OR_RETURN(const std::unique_ptr<LeaderController> controller,
                   LeaderController::Open(std::move(election),
                                          {config.name, AddressesOf(listeners.api), Version()},
                                          begin_session, stand_by));
  std::unique_ptr<MetricsServer> metrics;
  if (listeners.metrics) {
    metrics = MetricsServer::Start(
        *std::move(listeners.metrics), credentials,
        MetricsOf(*controller, config.settings.domain, {credentials, for_store}));
  }
  Servers api_servers;
  Servers node_servers;
  ServerOptions options{.credentials = credentials, .local = config.local_roles};
  RETURN_IF_ERROR(
      Serve(std::move(listeners.api), ServicesForApi(*controller), options, api_servers));
  options.max_message_bytes = rpc::LimitsOf(tls::Role::kNode).message_bytes;
  RETURN_IF_ERROR(
      Serve(std::move(listeners.nodes), ServicesForNodes(*controller), options, node_servers));
  controller->OnLeadChange([&](bool leads) {
    for (const Servers* servers : {&api_servers, &node_servers}) {
      for (const std::unique_ptr<Server>& server : *servers) server->SetServing(leads);
    }
  });
  if (!rack && config.node_listen.empty()) {
    LogWarning("no node can dial in; give node_listen an address in {}",
               flags.config.value_or(kDefaultConfig));
  }

  std::jthread reloader = hang_up.OnEach([&] {
    absl::StatusOr<ManagerConfig> fresh = Configure(flags);
    if (fresh.ok() && rack) Simulate(*rack, *fresh);
    Reload(fresh, config, *controller, api_servers);
  });
  SuperviseUntil(stop, HealthCheckOf(*controller));
  reloader = {};
  return controller->Close();
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) {
  ualink::BoundAllocator();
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
  app.add_option("--store", flags.store,
                 "sqlite, or etcd://HOST:PORT,... to share it and elect a leader")
      ->type_name("STORE");
  app.add_option("--store-tls", flags.store_tls,
                 "Has etcd's ca.crt, and tls.crt and tls.key for it")
      ->type_name("DIR");
  app.add_option("--name", flags.name, "This manager's name (default: the host's)")
      ->type_name("NAME");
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
      "A flag replaces the key of the same name in the configuration file. SIGHUP reloads\n"
      "the file's tenants, groups and most times.\n\n"
      "Examples:\n"
      "  ualfmd --check-config\n"
      "  ualfmd --config rack1.yaml --node-listen 192.0.2.1:9340 --tls tls/head\n"
      "  ualfmd --store etcd://192.0.2.1,192.0.2.2,192.0.2.3 --store-tls tls/etcd\n"
      "  ualfmd --simulate racks/helios-72.yaml --listen unix:/tmp/ualfmd.sock "
      "--state-dir /tmp/ualfmd");
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::Run(flags));
}

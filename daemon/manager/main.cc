// SPDX-License-Identifier: Apache-2.0
#include "daemon/common/flags.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/stop_signal.h"
#include "daemon/common/version.h"
#include "daemon/manager/config.h"
#include "daemon/manager/manager.h"
#include "daemon/manager/openconfig/driver.h"
#include "daemon/manager/server.h"
#include "daemon/sim/simulator.h"
#include "daemon/store/sqlite_store.h"

namespace ualink {
namespace {

struct Flags {
  std::string config = "/etc/ualink/ualfmd.yaml";
  std::string state_dir = "/var/lib/ualink";
  std::vector<std::string> listen = {"unix:/run/ualink/ualfmd.sock"};
  std::vector<std::string> node_listen;
  std::optional<std::string> rack;
  bool insecure = false;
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

absl::Status Run(const Flags& flags) {
  const StopSignal stop;
  ASSIGN_OR_RETURN(const auto api_addresses, ParseAll(flags.listen, flags.insecure));
  ASSIGN_OR_RETURN(const auto node_addresses, ParseAll(flags.node_listen, flags.insecure));
  std::unique_ptr<Simulator> simulator;
  Settings settings;
  if (flags.rack) {
    ASSIGN_OR_RETURN(const Rack rack, LoadRack(*flags.rack));
    simulator = std::make_unique<Simulator>(rack);
    settings = simulator->settings();
  } else {
    ASSIGN_OR_RETURN(settings, LoadConfig(flags.config, flags.insecure));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(flags.state_dir));
  ASSIGN_OR_RETURN(const std::unique_ptr<Manager> manager,
                   Manager::Start(std::move(settings), simulator != nullptr, std::move(store),
                                  simulator ? simulator->dialer() : RealDialer(flags.insecure)));

  std::vector<std::unique_ptr<Server>> servers;
  for (const Address& address : api_addresses) {
    ASSIGN_OR_RETURN(servers.emplace_back(), ServeFabric(address, *manager));
  }
  for (const Address& address : node_addresses) {
    ASSIGN_OR_RETURN(servers.emplace_back(), ServeNodes(address, *manager));
  }
  const FabricRecord fabric = manager->Read()->fabric;
  LogInfo("ualfmd {} manages domain {} in term {}", Version(), fabric.domain, fabric.term);
  if (simulator) {
    simulator->ConnectNodes(*manager);
  } else if (node_addresses.empty()) {
    LogWarning("no node can dial in; give --node-listen an address");
  }

  stop.Wait();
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
  app.add_option("--state-dir", flags.state_dir, "Where the state is kept")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--listen", flags.listen, "Where to serve the API: unix:PATH or HOST:PORT")
      ->type_name("ADDR")
      ->capture_default_str();
  auto* node_listen =
      app.add_option("--node-listen", flags.node_listen, "Where node agents dial in")
          ->type_name("ADDR");
  app.add_option("--simulate", flags.rack, "Manage simulated devices, built from a rack file")
      ->type_name("RACK")
      ->excludes(config, node_listen);
  app.add_flag("--insecure", flags.insecure, "Allow plain text beyond this machine");
  app.footer(
      "Example:\n  ualfmd --simulate racks/helios-72.yaml --listen unix:/tmp/ualfmd.sock "
      "--state-dir /tmp/ualfmd");
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::Run(flags));
}

// SPDX-License-Identifier: Apache-2.0
#include <csignal>
#include <iostream>

#include "common/base/flags.h"
#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/version.h"
#include "common/net/rpc/manager_list.h"
#include "sim/ualsim/commands.h"

namespace ualink::sim {
namespace {

constexpr char kExample[] = R"(

Examples:
  ualsim racks/helios-72.yaml --manager unix:/tmp/rack/nodes.sock --dir /tmp/rack)";

absl::Status Run(const std::string& rack_path, const std::string& manager_text,
                 const std::string& directory, const std::string& ca) {
  std::signal(SIGPIPE, SIG_IGN);
  ASSIGN_OR_RETURN(const Rack rack, LoadRack(rack_path));
  ASSIGN_OR_RETURN(const std::vector<Address> managers, rpc::ParseAddressList(manager_text));
  for (const Address& manager : managers) {
    if (manager.is_local()) continue;
    return absl::InvalidArgumentError(fmt::format(
        "{}: the switches are on loopback; run the manager on this machine", manager.text));
  }
  ASSIGN_OR_RETURN(const auto served, ServedRack::Start(rack, managers, directory, ca));
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    const absl::StatusOr<std::string> answer = RunCommand(*served, line);
    std::cout << (answer.ok() ? *answer : fmt::format("error: {}", answer.status())) << std::endl;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace ualink::sim

int main(int argc, char** argv) {
  CLI::App app("Simulates a rack's nodes and switches for a manager in another process.", "ualsim");
  std::string rack;
  std::string manager;
  std::string directory;
  std::string ca;
  app.set_version_flag("--version", ualink::Version());
  app.add_option("RACK", rack, "The rack file")->required();
  app.add_option("--manager", manager, "Where the nodes dial: each manager's --node-listen")
      ->type_name("ADDR,...")
      ->required();
  app.add_option("--dir", directory, "Gets the switches' files, and ualfmd.yaml for the manager")
      ->type_name("DIR")
      ->required();
  app.add_option("--ca", ca, "Use TLS, with certificates from this CA of ualctl pki")
      ->type_name("DIR");
  app.footer(std::string(ualink::sim::kCommandHelp) + ualink::sim::kExample);
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::sim::Run(rack, manager, directory, ca));
}

// SPDX-License-Identifier: Apache-2.0
// Speaks the driver's netlink by hand, so that tests can set up and inspect accelerators without
// the daemons, or behind their back.
#include <net/if.h>

#include <iostream>

#include "common/base/flags.h"
#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/domain/id_list.h"
#include "daemon/node/ualink/driver.h"
#include "lab/uallab/process.h"
#include "tests/support/hex.h"
#include "tests/tools/ualcfg_json.h"

namespace ualink {
namespace {

struct Arguments {
  std::string name_space;
  std::string accelerator;
  std::vector<std::string> devices;
  uint32_t ports_per_station = 1;
  uint32_t port = 0;
  uint16_t peer = 0;
  int count = 0;

  std::optional<uint64_t> term;
  std::optional<uint64_t> domain_id;
  std::optional<uint16_t> id;
  std::optional<uint32_t> vpod;
  std::optional<std::string> members;
  std::optional<std::string> drain;
  std::optional<uint16_t> first_plane;
  std::map<uint32_t, uint32_t> weights;
  std::map<uint32_t, std::string> avoid;
  std::vector<uint64_t> keys;
  bool plain = false;
  std::optional<std::string> encapsulation;
  std::pair<uint64_t, std::string> secret;
};

absl::StatusOr<IdBitmap> ParseBitmap(const std::string& list) {
  IdBitmap bitmap;
  if (list == "none") return bitmap;
  ASSIGN_OR_RETURN(auto ids, ParseIdList(list));
  for (uint32_t id : ids) bitmap.set(id);
  return bitmap;
}

absl::StatusOr<Driver::Accelerator> Find(Driver& driver, const std::string& name) {
  ASSIGN_OR_RETURN(auto accelerators, driver.List());
  for (Driver::Accelerator& one : accelerators) {
    if (name.starts_with("0x") ? ParseGuid(name) == one.guid
                               : one.settings.id && fmt::to_string(*one.settings.id) == name) {
      return std::move(one);
    }
  }
  return absl::NotFoundError(fmt::format("this namespace has no accelerator {}", Quoted(name)));
}

absl::Status Bind(Driver& driver, Guid guid, uint32_t port, const std::string& device) {
  uint32_t ifindex = if_nametoindex(device.c_str());
  if (ifindex == 0 && device != "none") return absl::NotFoundError("no device " + device);
  return driver.Bind(guid, port, ifindex);
}

absl::Status Create(Driver& driver, const Arguments& arguments) {
  Guid guid = ParseGuid(arguments.accelerator).value_or(Guid());
  auto ports = static_cast<uint32_t>(arguments.devices.size());
  RETURN_IF_ERROR(
      driver.Create(guid, ports / arguments.ports_per_station, arguments.ports_per_station));
  for (uint32_t port = 0; port < ports; ++port) {
    RETURN_IF_ERROR(Bind(driver, guid, port, arguments.devices[port]));
  }
  return absl::OkStatus();
}

absl::Status Edit(const Arguments& arguments, Driver::Settings& settings) {
  if (arguments.term) settings.term = Term(*arguments.term);
  if (arguments.domain_id) settings.domain_id = arguments.domain_id;
  if (arguments.id) settings.id = AcceleratorId(*arguments.id);
  if (arguments.vpod) settings.vpod = VpodId(*arguments.vpod);
  if (arguments.members) {
    ASSIGN_OR_RETURN(settings.members, ParseBitmap(*arguments.members));
  }
  const std::vector<uint64_t>& keys = arguments.keys;
  if (!keys.empty()) settings.encryption = {.slots = {keys[0], keys[1]}, .send = keys[2]};
  if (arguments.plain) settings.encryption.reset();
  if (arguments.encapsulation) {
    settings.encapsulation =
        arguments.encapsulation == "udp" ? UALINK_ENCAPSULATION_UDP : UALINK_ENCAPSULATION_RAW;
  }
  ASSIGN_OR_RETURN(IdBitmap drained, ParseBitmap(arguments.drain.value_or("none")));
  for (uint32_t index = 0; index < settings.ports.size(); ++index) {
    PortSettings& port = settings.ports[index];
    if (arguments.first_plane) port.plane = PlaneId(*arguments.first_plane + index);
    if (arguments.drain) port.drained = drained[index];
    if (arguments.weights.contains(index)) port.weight = arguments.weights.at(index);
    if (arguments.avoid.contains(index)) {
      ASSIGN_OR_RETURN(port.avoid, ParseBitmap(arguments.avoid.at(index)));
    }
  }
  return absl::OkStatus();
}

absl::Status PrintDump(Driver& driver, ualink_cmd command, std::optional<Guid> only) {
  nlohmann::json all = nlohmann::json::array();
  std::optional<Guid> filter = command == UALINK_CMD_ACCEL_GET ? std::nullopt : only;
  RETURN_IF_ERROR(driver.Dump(command, filter, [&](uint8_t, const Attributes& message) {
    if (only && message.Get<uint64_t>(UALINK_A_GUID) != only->value()) return;
    all.push_back(ToJson(command, message));
  }));
  std::cout << (only && !filter ? all.front() : all) << '\n';
  return absl::OkStatus();
}

absl::Status Monitor(int count) {
  ASSIGN_OR_RETURN(GenlSocket socket, Driver::OpenSocket());
  RETURN_IF_ERROR(socket.Subscribe(UALINK_GENL_MCGRP_MONITOR));
  std::cerr << "listening" << std::endl;
  for (int seen = 0; count == 0 || seen < count;) {
    RETURN_IF_ERROR(socket.Receive([&](uint8_t command, const Attributes& message) {
      std::cout << ToJson(static_cast<ualink_cmd>(command), message) << std::endl;
      ++seen;
    }));
  }
  return absl::OkStatus();
}

absl::Status Ping(Driver& driver, Guid guid, const Arguments& arguments) {
  PathProbe path = {static_cast<uint16_t>(arguments.port), AcceleratorId(arguments.peer)};
  RETURN_IF_ERROR(driver.Ping(guid, {&path, 1}, 10, std::chrono::seconds(2)));
  std::cout << path.answered << " of " << path.sent << " answered\n";
  return absl::OkStatus();
}

absl::Status Run(const std::string& verb, const Arguments& arguments) {
  if (verb == "monitor") return Monitor(arguments.count);
  ASSIGN_OR_RETURN(Driver driver, Driver::Open());
  if (verb == "new") return Create(driver, arguments);
  if (arguments.accelerator.empty()) return PrintDump(driver, UALINK_CMD_ACCEL_GET, {});

  ASSIGN_OR_RETURN(Driver::Accelerator found, Find(driver, arguments.accelerator));
  if (verb == "show") return PrintDump(driver, UALINK_CMD_ACCEL_GET, found.guid);
  if (verb == "ports") return PrintDump(driver, UALINK_CMD_PORT_GET, found.guid);
  if (verb == "peers") return PrintDump(driver, UALINK_CMD_PEER_GET, found.guid);
  if (verb == "ping") return Ping(driver, found.guid, arguments);
  if (verb == "del") return driver.Delete(found.guid);
  if (verb == "bind") return Bind(driver, found.guid, arguments.port, arguments.devices[0]);
  RETURN_IF_ERROR(Edit(arguments, found.settings));
  const auto& [key_id, hex] = arguments.secret;
  if (hex.empty()) return driver.Set(found.guid, found.settings);
  return driver.Set(found.guid, found.settings, {{key_id, FromHex(hex)}});
}

void AddCommands(CLI::App& app, Arguments& arguments) {
  auto add = [&](const char* verb, const char* help, bool required = true) {
    CLI::App* command = app.add_subcommand(verb, help);
    command->add_option("accelerator", arguments.accelerator, "0xGUID, or its ID")
        ->required(required);
    return command;
  };
  CLI::App* create = add("new", "Create an accelerator with one port for each device");
  create->add_option("devices", arguments.devices, "\"none\" leaves a port unbound")->required();
  create->add_option("--ports-per-station", arguments.ports_per_station)
      ->check(CLI::PositiveNumber);
  add("del", "Delete an accelerator");
  CLI::App* bind = add("bind", "Give a port a device, or \"none\"");
  bind->add_option("port", arguments.port)->required();
  bind->add_option("device", arguments.devices)->required()->expected(1);
  add("show", "Print one accelerator, or an array of all, as JSON", false);
  add("ports", "Print its ports with their counters");
  add("peers", "Print its peers with their paths and counters");
  CLI::App* ping = add("ping", "Send ten probes on one path");
  ping->add_option("port", arguments.port)->required();
  ping->add_option("peer", arguments.peer)->required();
  app.add_subcommand("monitor", "Print notifications, one a line")
      ->add_option("--count", arguments.count, "Stop after so many");

  CLI::App* set = add("set", "Change what is named, and keep the rest; a LIST is 0-3,7 or none");
  set->add_option("--term", arguments.term);
  set->add_option("--domain-id", arguments.domain_id);
  set->add_option("--id", arguments.id);
  set->add_option("--vpod", arguments.vpod);
  set->add_option("--members", arguments.members, "LIST of IDs");
  set->add_option("--planes", arguments.first_plane, "The plane of port 0; the others count up");
  set->add_option("--drain", arguments.drain, "LIST of all the drained ports");
  set->add_option("--weight", arguments.weights, "PORT WEIGHT");
  set->add_option("--avoid", arguments.avoid, "PORT LIST");
  set->add_option("--keys", arguments.keys, "Encrypt: the IDs SLOT0 SLOT1 SEND")->expected(3);
  set->add_option("--secret", arguments.secret, "KEY_ID HEX");
  set->add_flag("--plain", arguments.plain, "Stop encrypting");
  set->add_option("--encapsulation", arguments.encapsulation)->check(CLI::IsMember({"raw", "udp"}));
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) {
  ualink::Arguments arguments;
  CLI::App app("Sets and reads the accelerators of ualink.ko directly. For tests.", "ualcfg");
  app.require_subcommand(1)->add_option("-n,--netns", arguments.name_space, "The host");
  ualink::AddCommands(app, arguments);
  if (auto exit_status = ualink::ParseFlags(app, argc, argv)) return *exit_status;
  return ualink::ExitStatus(ualink::lab::InNamespace(arguments.name_space, [&] {
    return ualink::Run(app.get_subcommands()[0]->get_name(), arguments);
  }));
}

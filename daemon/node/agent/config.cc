// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/config.h"

#include <linux/ualink_netlink.h>
#include <net/if.h>

#include <cstdio>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/yaml_file.h"
#include "common/domain/profile.h"
#include "common/net/config_keys.h"
#include "common/net/lldp/lldp.h"

namespace ualink {
namespace {

constexpr int64_t kMaxAcceleratorsInNode = 64;

std::vector<Address> ReadManagers(YamlMap& file, const tls::Transport& transport) {
  std::vector<Address> managers = ReadAddresses(file, "manager", transport.allows_tcp());
  if (managers.empty()) file.Refuse("manager", "missing; give the node_listen address of ualfmd");
  return managers;
}

void CheckPorts(YamlMap& entry, const LocalAccelerator& accelerator, std::set<std::string>& used) {
  if (accelerator.ports.size() % accelerator.ports_per_station != 0 || accelerator.stations() < 1 ||
      accelerator.stations() > UALINK_MAX_STATIONS) {
    entry.Refuse("ports", fmt::format("{} devices do not make 1 to {} whole stations of {}; "
                                      "correct the list or ports_per_station",
                                      accelerator.ports.size(), UALINK_MAX_STATIONS,
                                      accelerator.ports_per_station));
  }
  for (const std::string& port : accelerator.ports) {
    if (port.empty() || port.size() >= IFNAMSIZ || port.find_first_of(" \t/") != port.npos) {
      entry.Refuse("ports", fmt::format("{} is not an interface name; write a list such as "
                                        "[eth1, eth2], with the names that `ip link` shows",
                                        Quoted(port)));
    } else if (!used.insert(port).second) {
      entry.Refuse("ports", fmt::format("{} is listed twice; a device is one port", Quoted(port)));
    }
  }
}

BackendKind ReadBackend(YamlMap& file) {
  const std::string name = absl::AsciiStrToLower(file.String("backend", "ualink"));
  if (name != "ualink" && name != "amd") {
    file.Refuse("backend", fmt::format("{} is not a back end; write ualink or amd", Quoted(name)));
  }
  return name == "amd" ? BackendKind::kAmd : BackendKind::kUalink;
}

// As the kernel writes it. lspci leaves the domain out.
std::string ReadPciAddress(YamlMap& entry, std::set<std::string>& used) {
  const std::string text = entry.String("pci_address");
  const std::string whole = text.find(':') == text.rfind(':') ? "0:" + text : text;
  unsigned domain = 0, bus = 0, device = 0, function = 0;
  int length = 0;
  std::sscanf(whole.c_str(), "%8x:%2x:%2x.%1x%n", &domain, &bus, &device, &function, &length);
  const std::string gpu = fmt::format("{:04x}:{:02x}:{:02x}", domain, bus, device);
  if (length != std::ssize(whole) || bus > 0xff || device > 0x1f || function > 7) {
    entry.Refuse("pci_address", fmt::format("{} is not a PCI address; give one of those in "
                                            "/sys/bus/pci/drivers/ifoe, such as 0000:05:00.1",
                                            Quoted(text)));
  } else if (!used.insert(gpu).second) {
    entry.Refuse("pci_address", fmt::format("the GPU at {} is listed twice; list it once", gpu));
  }
  return fmt::format("{}.{}", gpu, function);
}

void ReadHardware(YamlMap& entry, BackendKind backend, LocalAccelerator& accelerator,
                  std::set<std::string>& used) {
  if (backend == BackendKind::kAmd) {
    for (const char* key : {"ports", "ports_per_station"}) {
      if (entry.Has(key)) entry.Refuse(key, "AMD's driver lists the ports; give only pci_address");
    }
    accelerator.pci_address = ReadPciAddress(entry, used);
    return;
  }
  if (entry.Has("pci_address")) entry.Refuse("pci_address", "needs \"backend: amd\"; add that");
  accelerator.ports_per_station = static_cast<uint32_t>(
      entry.Integer("ports_per_station", {1, UALINK_MAX_PORTS_PER_STATION}, 1));
  accelerator.ports = entry.Strings("ports");
  CheckPorts(entry, accelerator, used);
}

std::vector<LocalAccelerator> ReadAccelerators(YamlMap& file, BackendKind backend) {
  std::vector<LocalAccelerator> accelerators;
  std::set<Guid> guids;
  std::set<std::string> hardware;
  file.ForEach("accelerators", [&](YamlMap& entry) {
    std::string text = entry.String("guid");
    std::optional<Guid> guid = ParseGuid(text);
    if (!guid) {
      entry.Refuse("guid", fmt::format("{} is not a GUID; write up to 16 hexadecimal digits, "
                                       "not all zero",
                                       Quoted(text)));
    } else if (!guids.insert(*guid).second) {
      entry.Refuse("guid", fmt::format("{} is used twice; give each its own", ToString(*guid)));
    }
    accelerators.push_back(
        {.guid = guid.value_or(Guid()), .memory_bytes = entry.Quantity("memory", "B", 0)});
    ReadHardware(entry, backend, accelerators.back(), hardware);
  });
  if (!file.Has("accelerators")) file.Refuse("accelerators", "missing; add this key");
  if (accelerators.size() > kMaxAcceleratorsInNode) {
    file.Refuse("accelerators", fmt::format("has {} entries; list at most {}", accelerators.size(),
                                            kMaxAcceleratorsInNode));
  }
  return accelerators;
}

}  // namespace

absl::StatusOr<NodeConfig> LoadNodeConfig(const std::string& path,
                                          const tls::TransportFlags& flags) {
  NodeConfig config;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    config.name = ReadOwnName(file);
    config.domain = file.Name("domain");
    config.profile = ReadProfile(file, "ualoe");
    config.slot = NodeSlot(file.Integer("slot", {0, kMaxAccelerators - 1}));
    config.transport = ReadTransport(file, flags);
    config.managers = ReadManagers(file, config.transport);
    config.lldpd_socket = ReadPath(file, "lldpd_socket", kDefaultLldpdSocket);
    config.nfd_directory =
        file.String("nfd_directory", "/etc/kubernetes/node-feature-discovery/features.d");
    config.cdi_directory = file.String("cdi_directory", "/run/cdi");
    config.probe_interval = std::chrono::milliseconds(
        file.Integer("probe_interval_ms", {0, 3'600'000}, config.probe_interval.count()));
    config.backend = ReadBackend(file);
    config.observe_only = file.Boolean("observe_only", false);
    config.runtime_dir = ReadPath(file, "runtime_dir", "/run/ualnoded");
    config.state_dir = ReadPath(file, "state_dir", "/var/lib/ualnoded");
    config.driver_timeout = std::chrono::seconds(
        file.Integer("driver_timeout_seconds", {1, 600}, config.driver_timeout.count()));
    config.accelerators = ReadAccelerators(file, config.backend);
    auto listed = static_cast<int64_t>(config.accelerators.size());
    config.accelerator_slots =
        file.Integer("accelerator_slots", {listed, kMaxAcceleratorsInNode}, listed);
    if ((config.slot.value() + size_t{1}) * config.accelerator_slots > kMaxAccelerators) {
      file.Refuse("slot", fmt::format("with {} accelerators a node, slot {} gives IDs above {}; "
                                      "use a lower slot",
                                      config.accelerator_slots, config.slot, kMaxAccelerators - 1));
    }
  }));
  return config;
}

}  // namespace ualink

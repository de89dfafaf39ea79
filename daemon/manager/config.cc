// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/config.h"

#include <grp.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/yaml_file.h"
#include "common/domain/host_list.h"
#include "common/domain/planes.h"
#include "common/domain/profile.h"
#include "common/net/config_keys.h"
#include "daemon/manager/prefix.h"

namespace ualink {
namespace {

constexpr int kGnmiPort = 9339;
constexpr int64_t kLongestKeyLifetimeSeconds = int64_t{30} * 24 * 3600;
// The udev rule gives the accelerators to this group.
constexpr std::string_view kDeviceGroup = "ualink";

std::string JoinHostPort(const std::string& host, int64_t port) {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::vector<Prefix> ReadPrefixes(YamlMap& file, bool tcp_allowed) {
  constexpr char kKey[] = "management_prefixes";
  std::vector<Prefix> prefixes;
  for (const std::string& text : file.Strings(kKey)) {
    const std::optional<Prefix> prefix = Prefix::Parse(text);
    if (!prefix) {
      file.Refuse(kKey, Quoted(text) + " is not a prefix; write it like 192.0.2.0/24");
    } else if (!tcp_allowed) {
      file.Refuse(kKey, fmt::format("to dial {} {}", text, kAllowTcp));
    } else {
      prefixes.push_back(*prefix);
    }
  }
  return prefixes;
}

void ReadSwitch(YamlMap& entry, int64_t gnmi_port, bool tcp_allowed, Settings& settings) {
  StaticSwitch device{.address = entry.String("address")};
  if (device.address.find(':') == std::string::npos || Prefix::Parse(device.address)) {
    device.address = JoinHostPort(device.address, gnmi_port);
  }
  CheckAddress(entry, "address", device.address, tcp_allowed);
  if (entry.Has("name")) device.name = entry.Name("name");
  if (entry.Has("tray") || entry.Has("slot")) {
    device.position = {static_cast<uint16_t>(entry.Integer("tray", {0, kMaxTrays - 1})),
                       static_cast<uint16_t>(entry.Integer("slot", {0, kMaxSwitchesPerTray - 1}))};
  }
  for (const StaticSwitch& other : settings.switches) {
    if (other.address == device.address) {
      entry.Refuse("address", "another switch has it; list each switch once");
    } else if (device.position && other.position == device.position) {
      entry.Refuse("slot", other.address + " has this tray and slot; give each switch its own");
    }
  }
  settings.switches.push_back(std::move(device));
}

Duration ReadSeconds(YamlMap& file, std::string_view key, Duration fallback) {
  return std::chrono::seconds(file.Integer(key, {1, 3600}, fallback / std::chrono::seconds(1)));
}

VlanId ReadVlan(YamlMap& file, std::string_view key, VlanId lowest, VlanId fallback) {
  return VlanId(static_cast<uint16_t>(
      file.Integer(key, {lowest.value(), kHighestVlan.value()}, fallback.value())));
}

Encapsulation ReadEncapsulation(YamlMap& file) {
  constexpr char kKey[] = "encapsulation";
  const std::string name = absl::AsciiStrToLower(file.String(kKey, "raw"));
  if (name == "udp") return Encapsulation::kUdp;
  if (name != "raw") file.Refuse(kKey, Quoted(name) + " is not known; write raw or udp");
  return Encapsulation::kRaw;
}

void ReadTenant(YamlMap& entry, std::map<std::string, Tenant>& tenants) {
  const std::string name = entry.Name("name");
  const int64_t accelerators = entry.Integer("max_accelerators", {0, kMaxAccelerators});
  Tenant tenant{
      static_cast<size_t>(accelerators),
      static_cast<size_t>(entry.Integer("max_vpods", {0, kHighestVlan.value()}, accelerators))};
  const auto nodes =
      ExpandHostList(fmt::to_string(fmt::join(entry.Strings("nodes"), ",")), kMaxAccelerators);
  if (!nodes.ok()) return entry.Refuse("nodes", ToStd(nodes.status().message()));
  for (const std::string& node : *nodes) {
    if (!IsValidName(node)) {
      entry.Refuse("nodes",
                   fmt::format("{} is no node's name; write them like [node0, \"gpu[01-04]\"]",
                               Quoted(node)));
    }
    for (const auto& [other_name, other] : tenants) {
      if (!other.nodes.contains(node)) continue;
      entry.Refuse("nodes", fmt::format("{} is also {}'s; give it to one", node, other_name));
    }
    tenant.nodes.insert(node);
  }
  if (!tenants.emplace(name, std::move(tenant)).second) {
    entry.Refuse("name", "another tenant has it; list each tenant once");
  }
}

Settings ReadSettings(YamlMap& file, bool tcp_allowed, bool simulated, ManagerConfig& config) {
  Settings settings;
  settings.domain = simulated ? file.Name("domain", "") : file.Name("domain");
  settings.profile = ReadProfile(file, "ualoe");
  settings.encapsulation = ReadEncapsulation(file);
  const int64_t port = file.Integer("gnmi_port", {1, 65535}, kGnmiPort);
  config.gnmi_port = port;
  config.management_prefixes = file.Strings("management_prefixes");
  settings.locate_switch = [port, prefixes = ReadPrefixes(file, tcp_allowed)](
                               const std::string& address) -> std::optional<std::string> {
    const auto contains = [&](const Prefix& prefix) { return prefix.Contains(address); };
    if (std::ranges::none_of(prefixes, contains)) return std::nullopt;
    return JoinHostPort(address, port);
  };
  file.ForEach("switches", [&](YamlMap& entry) {
    ReadSwitch(entry, port, tcp_allowed, settings);
    config.switch_access.listed[settings.switches.back().address] = switches::ReadAccess(entry);
  });
  settings.first_vlan = ReadVlan(file, "first_vlan", kLowestVlan, kLowestVlan);
  settings.last_vlan = ReadVlan(file, "last_vlan", settings.first_vlan, kHighestVlan);
  settings.device_timeout = ReadSeconds(file, "device_timeout_seconds", settings.device_timeout);
  settings.link_timeout = ReadSeconds(file, "link_timeout_seconds", settings.link_timeout);
  settings.counter_interval =
      ReadSeconds(file, "counter_interval_seconds", settings.counter_interval);
  settings.flap_count =
      static_cast<int>(file.Integer("flap_count", {2, 1000}, settings.flap_count));
  settings.flap_window = ReadSeconds(file, "flap_window_seconds", settings.flap_window);
  settings.flap_hold = ReadSeconds(file, "flap_hold_seconds", settings.flap_hold);
  settings.observe_only = file.Boolean("observe_only", false);
  file.ForEach("tenants", [&](YamlMap& entry) { ReadTenant(entry, settings.tenants); });
  settings.whole_nodes = file.Boolean("whole_nodes", false);
  settings.share_nodes = file.Boolean("share_nodes", false);
  settings.reduce_slots_per_vpod = static_cast<uint16_t>(
      file.Integer("reduce_slots_per_vpod", {1, kMaxReduceSlots}, settings.reduce_slots_per_vpod));
  settings.key_lifetime =
      std::chrono::seconds(file.Integer("key_lifetime_seconds", {1, kLongestKeyLifetimeSeconds},
                                        settings.key_lifetime / std::chrono::seconds(1)));
  settings.certificate_notice = std::chrono::days(file.Integer(
      "certificate_notice_days", {0, 3650}, settings.certificate_notice / std::chrono::days(1)));
  return settings;
}

rpc::Group FindGroup(YamlMap& file, std::string_view key, const std::string& name) {
  if (const group* known = getgrnam(name.c_str())) return {known->gr_gid, name};
  if (gid_t id = 0; absl::SimpleAtoi(name, &id)) return {id, name};
  file.Refuse(key, fmt::format("there is no group {}; add it, or name another", Quoted(name)));
  return {};
}

void ReadGroups(YamlMap& file, ManagerConfig& config) {
  const auto read = [&](std::string_view key) {
    return file.Has(key) ? std::optional(FindGroup(file, key, file.String(key))) : std::nullopt;
  };
  config.local_roles.admins = read("admin_group");
  if (file.String("reader_group", "") == kDeviceGroup) {
    // Not refused, so that the manager still starts after an upgrade that has kept this line.
    LogWarning(
        "reader_group: {} is ignored, or every user of an accelerator could read every tenant's "
        "vPods; name ualink-reader, and add the readers to that",
        kDeviceGroup);
  } else {
    config.local_roles.readers = read("reader_group");
  }
  constexpr char kTenantGroups[] = "tenant_groups";
  for (const auto& [tenant, name] : file.Mapping(kTenantGroups)) {
    config.local_roles.tenants[tenant] = FindGroup(file, kTenantGroups, name);
    if (config.settings.tenants.contains(tenant)) continue;
    file.Refuse(kTenantGroups, fmt::format("{} is not in \"tenants\"; add it", Quoted(tenant)));
  }
  if (!config.local_roles.admins &&
      (config.local_roles.readers || !config.local_roles.tenants.empty())) {
    file.Refuse(config.local_roles.readers ? "reader_group" : kTenantGroups,
                "it works only beside admin_group; set admin_group as well");
  }
}

void ReadStore(YamlMap& file, ManagerConfig& config) {
  const auto take = [&](std::string_view key, auto value, auto& into) {
    if (!value.ok()) return file.Refuse(key, ToStd(value.status().message()));
    into = *std::move(value);
  };
  config.state_dir = ReadPath(file, "state_dir", config.state_dir);
  take("store", etcd::ParseStore(file.String("store", "sqlite")), config.etcd);
  if (file.Has("store_tls")) {
    take("store_tls", tls::FilesAt(file.Strings("store_tls")), config.store_tls);
  }
  config.lease =
      std::chrono::seconds(file.Integer("lease_seconds", {2, 600}, config.lease.count()));
  if (file.Has("name")) config.name = file.Name("name");
}

}  // namespace

absl::StatusOr<Address> ParseAllowed(const std::string& text, bool tcp_allowed) {
  ASSIGN_OR_RETURN(Address address, ParseAddress(text));
  RETURN_IF_ERROR(CheckPlainTextAllowed(address, tcp_allowed));
  return address;
}

absl::StatusOr<ManagerConfig> LoadConfig(const std::string& path, const tls::TransportFlags& flags,
                                         bool simulated) {
  ManagerConfig config;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    config.transport = ReadTransport(file, flags);
    const std::string switch_ca = file.String("switch_ca", "");
    if (config.transport.tls) config.transport.tls->switch_ca = switch_ca;
    const bool tcp_allowed = config.transport.allows_tcp();
    config.settings = ReadSettings(file, tcp_allowed, simulated, config);
    ReadStore(file, config);
    if (file.Has("listen")) config.listen = ReadAddresses(file, "listen", tcp_allowed);
    if (config.listen.empty()) file.Refuse("listen", "has no address; give one, or remove the key");
    config.node_listen = ReadAddresses(file, "node_listen", tcp_allowed);
    if (file.Has("metrics_listen")) {
      config.metrics_listen =
          CheckAddress(file, "metrics_listen", file.String("metrics_listen"), tcp_allowed);
      if (config.metrics_listen->is_unix()) file.Refuse("metrics_listen", kMetricsNeedTcp);
    }
    ReadGroups(file, config);
  }));
  return config;
}

}  // namespace ualink

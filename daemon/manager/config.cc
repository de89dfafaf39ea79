// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/config.h"

#include <algorithm>

#include "daemon/common/address.h"
#include "daemon/common/profile.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/common/yaml_file.h"
#include "daemon/fabric/planes.h"
#include "daemon/manager/prefix.h"

namespace ualink {
namespace {

constexpr int kGnmiPort = 9339;

std::string JoinHostPort(const std::string& host, int64_t port) {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::vector<Prefix> ReadPrefixes(YamlMap& file, bool insecure) {
  constexpr char kKey[] = "management_prefixes";
  std::vector<Prefix> prefixes;
  for (const std::string& text : file.Strings(kKey)) {
    const std::optional<Prefix> prefix = Prefix::Parse(text);
    if (!prefix) {
      file.Refuse(kKey, Quoted(text) + " is not a prefix; write it like 192.0.2.0/24");
    } else if (!insecure && !prefix->IsLoopback()) {
      file.Refuse(kKey, text + " would be dialled in plain text; pass --insecure to allow that");
    } else {
      prefixes.push_back(*prefix);
    }
  }
  return prefixes;
}

void ReadSwitch(YamlMap& entry, int64_t gnmi_port, bool insecure, Settings& settings) {
  StaticSwitch device{.address = entry.String("address")};
  if (device.address.find(':') == std::string::npos || Prefix::Parse(device.address)) {
    device.address = JoinHostPort(device.address, gnmi_port);
  }
  const absl::StatusOr<Address> address = ParseAddress(device.address);
  const absl::Status usable =
      address.ok() ? CheckPlainTextAllowed(*address, insecure) : address.status();
  if (!usable.ok()) entry.Refuse("address", ToStd(usable.message()));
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

}  // namespace

absl::StatusOr<Settings> LoadConfig(const std::string& path, bool insecure) {
  Settings settings;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    settings.domain = file.Name("domain");
    settings.profile = ReadProfile(file, "ualoe");
    const int64_t port = file.Integer("gnmi_port", {1, 65535}, kGnmiPort);
    settings.locate_switch = [port, prefixes = ReadPrefixes(file, insecure)](
                                 const std::string& address) -> std::optional<std::string> {
      const auto contains = [&](const Prefix& prefix) { return prefix.Contains(address); };
      if (std::ranges::none_of(prefixes, contains)) return std::nullopt;
      return JoinHostPort(address, port);
    };
    file.ForEach("switches", [&](YamlMap& entry) { ReadSwitch(entry, port, insecure, settings); });
    settings.first_vlan = ReadVlan(file, "first_vlan", kLowestVlan, kLowestVlan);
    settings.last_vlan = ReadVlan(file, "last_vlan", settings.first_vlan, kHighestVlan);
    settings.device_timeout = ReadSeconds(file, "device_timeout_seconds", settings.device_timeout);
    settings.link_timeout = ReadSeconds(file, "link_timeout_seconds", settings.link_timeout);
  }));
  return settings;
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/config.h"

#include <net/if.h>

#include "common/base/status_macros.h"
#include "common/base/yaml_file.h"
#include "common/domain/planes.h"
#include "common/domain/profile.h"
#include "common/net/config_keys.h"
#include "common/net/lldp/lldp.h"
#include "daemon/switch/marks_port.h"

namespace ualink::switchd {
namespace {

Identity ReadIdentity(YamlMap& file) {
  return {.name = ReadOwnName(file),
          .domain = file.Name("domain"),
          .profile = ReadProfile(file, "ualoe"),
          .position = {.tray = static_cast<uint16_t>(file.Integer("tray", {0, kMaxTrays - 1})),
                       .slot = static_cast<uint16_t>(
                           file.Integer("slot", {0, kMaxSwitchesPerTray - 1}))},
          .reduce_slots = static_cast<uint16_t>(
              file.Integer("reduce_slots", {0, kMaxReduceSlots}, kDefaultEngineSlots))};
}

}  // namespace

absl::StatusOr<Config> LoadConfig(const std::string& path, const tls::TransportFlags& flags) {
  Config config;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    const tls::Transport transport = ReadTransport(file, flags);
    config = {.identity = ReadIdentity(file),
              .bridge = file.Name("bridge", "br0"),
              .take_over_bridge = file.Has("bridge"),
              .port_patterns = file.Strings("ports"),
              .transport = transport,
              .listen = CheckAddress(file, "listen", file.String("listen", "127.0.0.1:9339"),
                                     transport.allows_tcp()),
              .lldpd_socket = ReadPath(file, "lldpd_socket", kDefaultLldpdSocket),
              .runtime_dir = ReadPath(file, "runtime_dir", "/run/ualswitchd"),
              .state_dir = ReadPath(file, "state_dir", "/var/lib/ualswitchd"),
              .observe_only = file.Boolean("observe_only", false)};
    config.mark_above_bytes = static_cast<uint32_t>(file.Integer("mark_above_kib", {0, 992}, 128))
                              << 10;
    if (config.mark_above_bytes > 0 && config.mark_above_bytes < kSignalBandBytes) {
      file.Refuse("mark_above_kib", "too small; give 32 or more, or 0 for no marks");
    }
    if (config.bridge.size() >= IFNAMSIZ) {
      file.Refuse("bridge", "an interface's name has at most 15 characters; choose a shorter one");
    }
    if (config.port_patterns.empty()) {
      file.Refuse("ports", "no port is named; list interfaces or patterns, such as [swp*]");
    }
  }));
  return config;
}

}  // namespace ualink::switchd

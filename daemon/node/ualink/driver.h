// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <linux/ualink_netlink.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/id_bitmap.h"
#include "common/domain/ids.h"
#include "common/domain/measurement.h"
#include "daemon/node/agent/genl_socket.h"
#include "daemon/node/agent/guid.h"
#include "daemon/node/agent/port_settings.h"

namespace ualink {

// ualink.ko's management interface, for the accelerators of the opener's network namespace.
// ualink_netlink.h says what the fields mean. Not for use from two threads at once.
class Driver {
 public:
  // The IDs of keys; 0 is none.
  struct Keys {
    std::array<uint64_t, 2> slots = {};
    uint64_t send = 0;
  };

  struct Secret {
    uint64_t key_id = 0;
    std::string_view bytes;
  };

  struct Settings {
    Term term;
    Generation generation;
    std::optional<AcceleratorId> id;
    VpodId vpod;
    IdBitmap members;
    std::string agent_data;
    std::vector<PortSettings> ports;
    std::optional<Keys> encryption;
    ualink_encapsulation encapsulation = UALINK_ENCAPSULATION_RAW;
    std::optional<uint64_t> domain_id;  // Only for Set, which keeps the last one without it.
  };

  struct Link {
    uint32_t ifindex = 0;  // 0 while the port has no device
    std::string name;
    bool carrier = false;
    uint32_t mtu = 0;
  };

  struct Accelerator {
    Guid guid;
    uint32_t stations = 0;
    uint32_t ports_per_station = 0;
    uint32_t windows = 0;
    Settings settings;
    std::vector<Link> links;  // by port
    IdBitmap old_peers;
  };

  static absl::StatusOr<GenlSocket> OpenSocket();
  static absl::StatusOr<Driver> Open();

  absl::Status Create(Guid guid, uint32_t stations, uint32_t ports_per_station);
  absl::Status Delete(Guid guid);
  absl::Status Bind(Guid guid, uint32_t port, uint32_t ifindex);
  // A driver from before encryption, UDP or domain IDs refuses settings that have them.
  absl::Status Set(Guid guid, const Settings& settings, std::optional<Secret> secret = {});
  absl::StatusOr<std::vector<Accelerator>> List();
  // Fills in the results of `paths`.
  absl::Status Ping(Guid guid, std::span<PathProbe> paths, uint32_t count,
                    std::chrono::milliseconds timeout);

  // Any dump, unparsed: of one accelerator, or of all.
  absl::Status Dump(ualink_cmd command, std::optional<Guid> guid, const GenlSocket::Visitor& visit);

 private:
  explicit Driver(GenlSocket socket) : socket_(std::move(socket)) {}
  NlMessage NewRequest(ualink_cmd command, std::optional<Guid> guid, int flags = 0) const;

  GenlSocket socket_;
};

}  // namespace ualink

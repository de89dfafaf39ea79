// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/id_bitmap.h"
#include "daemon/node/agent/genl_socket.h"
#include "daemon/node/amd/bounded_calls.h"
#include "daemon/node/amd/ifoe_abi.h"

namespace ualink::amd {

// The driver's number for a port. A station may have fewer ports than numbers.
using PortNumber = StrongId<struct PortNumberTag, uint32_t>;

// The port that each of a station's paths to one peer takes.
using PathMap = std::vector<PortNumber>;
using PeerAddresses = std::map<AcceleratorId, MacAddress>;

// Empty if the driver does not say.
std::string DriverVersion();

// One device of the ifoe-cfg netlink family. Not for use from two threads at once.
class Ifoe {
 public:
  // Fixed when the host boots.
  struct Shape {
    struct Port {
      PortNumber number;
      uint32_t station = 0;
    };
    uint32_t device = 0;  // The driver's number for it.
    uint32_t id_limit = 0;
    std::string firmware;
    std::vector<Port> ports;                           // By number.
    std::map<uint32_t, std::vector<size_t>> stations;  // Each one's places in `ports`.
  };

  struct Config {
    uint32_t phase = 0;
    std::optional<AcceleratorId> id;
    IdBitmap members;
    IdBitmap enabled;
    bool encrypted = false;

    bool operator==(const Config&) const = default;
  };

  struct Port {
    bool carrier = false;
    MacAddress address;  // The one that was set, or else the permanent one.
  };

  struct Station {
    bool working = false;
    uint32_t gbps = 0;
    // Whether the firmware has given up on a port for some streams: for another, or for none.
    bool moved_streams = false;
    bool paused_streams = false;
  };

  // `calls` must outlive the result.
  static absl::StatusOr<Ifoe> Connect(BoundedCalls& calls, const std::string& pci_address);
  static absl::StatusOr<GenlSocket> OpenEvents(BoundedCalls& calls);

  const Shape& shape() const { return shape_; }

  absl::StatusOr<Config> ReadConfig();
  absl::StatusOr<Port> ReadPort(PortNumber port);
  absl::StatusOr<Station> ReadStation(uint32_t station);
  absl::StatusOr<PeerAddresses> ReadPeers(PortNumber port, size_t count);

  // Stops the data path, erases the configuration and the keys, and enters the provider phase.
  absl::Status Reset();
  absl::Status Enter(ifoe_phase phase);

  // In the provider phase.
  absl::Status SetModes();
  absl::Status SetId(AcceleratorId id);
  absl::Status SetMembers(const IdBitmap& all, const IdBitmap& local);
  absl::Status SetAddress(PortNumber port, MacAddress address);
  absl::Status SetPeers(PortNumber port, const PeerAddresses& peers);

  // In the tenant phase.
  absl::Status SetEncrypted(bool encrypted);
  absl::Status Enable(const IdBitmap& peers);

  // From the tenant phase on.
  absl::Status SetSendKey(uint32_t slot, std::string_view secret);
  absl::Status SetReceiveKey(uint32_t slot, std::string_view secret);
  absl::Status DropReceiveKey(uint32_t slot);

  // In showtime. Setting a map also resumes the paused streams that it covers.
  absl::StatusOr<PathMap> ReadPaths(uint32_t station, AcceleratorId peer);
  absl::Status SetPaths(uint32_t station, AcceleratorId peer, const PathMap& paths);

 private:
  Ifoe(BoundedCalls& calls, GenlSocket socket)
      : calls_(&calls), socket_(std::make_shared<GenlSocket>(std::move(socket))) {}

  absl::Status ReadShape();
  NlMessage NewRequest(ifoe_command command, size_t extra_bytes = 0) const;
  void PutBitmap(const NlMessage& request, int type, const IdBitmap& bitmap) const;
  uint32_t bitmap_bytes() const { return (shape_.id_limit + 31) / 32 * 4; }
  // Visits each reply on the caller's thread. `what` follows "cannot ".
  absl::Status Call(std::string_view what, NlMessage request,
                    const std::function<void(const Attributes&)>& visit = nullptr);
  absl::Status SetKey(ifoe_command command, uint32_t slot, std::string_view secret);

  BoundedCalls* calls_;
  std::shared_ptr<GenlSocket> socket_;
  Shape shape_;
};

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <functional>
#include <map>
#include <ualink/ualink.hpp>

#include "daemon/node/ualink/driver.h"

namespace ualink {

// Throws unless the status is OK.
void Must(const absl::Status& status);

Driver OpenDriver(const std::string& host);
// Of all the host's accelerators, by ID.
std::map<uint16_t, std::string> DevicePaths(Driver& driver);

// An accelerator that a test makes over netlink, with no daemon. Port n is on plane n.
class LabAccelerator {
 public:
  using Counters = std::array<uint64_t, __UALINK_CNT_COUNT>;

  struct Peer {
    uint16_t id = 0;
    uint32_t memory = 0;
    bool active = false;
    std::string paths;  // an enum ualink_path_state for each port
    Counters counters = {};
  };

  // `driver` is open in the network namespace `host`, and outlives this.
  LabAccelerator(Driver& driver, std::string host, uint16_t id, std::vector<std::string> ports,
                 VpodId vpod, const IdBitmap& members);
  LabAccelerator(const LabAccelerator&) = delete;
  ~LabAccelerator();

  uint16_t id() const { return settings_.id->value(); }
  Device Open() const { return Device(DevicePaths(driver_).at(id())); }

  void Create();
  void Delete();
  void Change(const std::function<void(Driver::Settings&)>& edit,
              std::optional<Driver::Secret> secret = {});

  Counters AllCounters() const;
  uint64_t Counter(ualink_counter counter) const { return AllCounters()[counter]; }
  std::vector<uint64_t> PortCounters(ualink_counter counter) const;
  std::vector<Peer> Peers() const;
  // Empty if the driver holds nothing for it.
  Peer PeerOf(const LabAccelerator& other) const;

 private:
  Guid guid() const { return Guid(0xda7a0000 + id()); }
  void VisitSelf(const std::function<void(const Attributes&)>& visit) const;

  Driver& driver_;
  std::string host_;
  std::vector<std::string> ports_;
  Driver::Settings settings_;
};

}  // namespace ualink

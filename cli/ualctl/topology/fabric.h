// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/domain/ids.h"

namespace ualink::ctl {

// A domain as the views need it. Parts refer to each other by their place in these lists, which
// are in the API's order. All text is printable ASCII.
struct Fabric {
  enum class Health { kHealthy, kDegraded, kDown, kUnknown };
  enum class LinkState { kUp, kDown, kUnverified, kUnknown };

  struct Part {
    std::string name;
    Health health = Health::kHealthy;
    uint32_t links = 0;
    bool unreachable = false;
    size_t tray = 0;  // of a switch
  };

  struct Accelerator {
    AcceleratorId id;
    size_t node = 0;
    std::optional<size_t> vpod;
    uint64_t memory_bytes = 0;  // 0 if unknown
  };

  struct Traffic {
    double bits_per_second = 0;  // in the busier direction
    uint64_t recent_errors = 0;
    bool silent = false;
  };

  struct Link {
    size_t accelerator = 0;
    uint32_t port = 0;
    std::string node_port;
    std::optional<size_t> far_switch;  // as last known
    std::string switch_port;
    LinkState state = LinkState::kUp;
    std::string detail;
    uint32_t speed_mbps = 0;
    bool drained = false;
    bool held_down = false;
    std::optional<Traffic> traffic;

    // The share of its speed that is in use.
    double load() const {
      return traffic && speed_mbps ? traffic->bits_per_second / (speed_mbps * 1e6) : 0;
    }
    bool has_errors() const {
      return state == LinkState::kUp && traffic && (traffic->recent_errors > 0 || traffic->silent);
    }
  };

  struct Vpod {
    std::string name;
    std::vector<uint32_t> members;
    bool ready = true;
    Health health = Health::kHealthy;  // kDown is partitioned
    uint32_t bandwidth_numerator = 1;
    uint32_t bandwidth_denominator = 1;
  };

  std::string domain;
  bool simulated = false;
  Health health = Health::kHealthy;
  std::string writes_held;
  std::vector<std::string> drained;  // such as "tray3" and "link 4/0"
  std::vector<std::string> kept_out;
  std::vector<uint32_t> free;

  std::vector<Part> nodes;
  std::vector<Part> trays;
  std::vector<Part> switches;
  std::vector<Accelerator> accelerators;
  std::vector<Link> links;
  std::vector<Vpod> vpods;  // but not those that are being deleted

  size_t NodeOf(const Link& link) const { return accelerators[link.accelerator].node; }
};

}  // namespace ualink::ctl

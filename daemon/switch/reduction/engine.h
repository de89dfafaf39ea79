// SPDX-License-Identifier: Apache-2.0
//
// The reduction engine's logic, free of sockets and clocks.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "daemon/switch/reduction/frames.h"
#include "daemon/switch/reduction/grant.h"

namespace ualink::switchd {

// Collects one chunk from each rank of a group, combines them in rank order, and sends the result
// to all. It keeps each rank's chunk apart until then, so a repeated frame changes nothing.
//
// All state belongs to a VLAN, and the bridge vouches for a frame's VLAN and source address. So
// nothing that one vPod sends can reach another's slots. Not thread-safe.
class Engine {
 public:
  using Clock = std::chrono::steady_clock;
  using Send = std::function<void(const Frame&)>;

  // A slot that lacks a chunk is kept for this long after it was last asked about.
  static constexpr std::chrono::milliseconds kAbandonedAfter{500};

  Engine(uint16_t position, uint16_t capacity) : position_(position), capacity_(capacity) {}

  // Drops all that was kept for a grant that ends or changes.
  void SetGrants(const Grants& grants);
  // Answers through `send`, within the same VLAN.
  void Handle(VlanId vlan, const Frame& frame, Clock::time_point now, const Send& send);

 private:
  // Orders the chunks of one stream.
  struct Turn {
    uint64_t sequence = 0;
    uint32_t index = 0;

    auto operator<=>(const Turn&) const = default;
  };
  // What all ranks must agree on.
  struct Shape {
    uint16_t length = 0;
    uint16_t ranks = 0;
    uint8_t type = 0;
    uint8_t op = 0;

    bool operator==(const Shape&) const = default;
  };
  struct Request;

  // Serves one stream of one group. A rank sends its next chunk only once it has the result of the
  // last, so that result is needed only until the next is complete.
  struct Slot {
    std::optional<Turn> open;
    Shape shape;
    std::vector<std::optional<Member>> members;  // By rank: those whose chunk has come.
    std::vector<std::byte> chunks;
    std::optional<Turn> done;
    std::vector<std::byte> result;
    Clock::time_point used;
  };
  struct Share {
    Grant grant;
    std::map<std::pair<uint64_t, uint16_t>, Slot> slots;  // By group and stream.
  };

  void Offer(const Share& share, const Frame& query, const Send& send) const;
  Slot* FindSlot(Share& share, const Request& request, Clock::time_point now);
  static void Serve(Slot& slot, const Request& request, const Send& send);
  static void Complete(Slot& slot, const Request& request, const Send& send);

  const uint16_t position_;
  const uint16_t capacity_;
  std::map<VlanId, Share> shares_;
};

}  // namespace ualink::switchd

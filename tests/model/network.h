// SPDX-License-Identifier: Apache-2.0
// Hosts that run the real transport, one switch for each plane, and a virtual clock. A frame waits
// in its sender's device and at the switch's port to its receiver; hosts take no time, unless
// slowed. Nothing happens but in Run(), so a seed repeats a run.
#pragma once

#include <linux/ualink.h>
#include <linux/ualink_netlink.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <queue>
#include <random>
#include <vector>

#include "tests/model/host.h"

namespace ualink::model {

using Time = std::chrono::nanoseconds;
using namespace std::chrono_literals;

// Where ualswitchd marks, by default.
inline constexpr size_t kUsualMark = 128 << 10;

// One plane's links, which are all alike, and its switch. Chances are for each frame.
struct Plane {
  // The rate times the round trip.
  double PipeBytes() const { return gigabits * static_cast<double>(round_trip.count()) / 8; }

  double gigabits = 100;
  Time round_trip = 20us;                 // without the time to send the frames
  std::optional<double> switch_gigabits;  // if its ports send more slowly than the hosts
  size_t buffer_bytes = 2'000'000;
  size_t buffer_frames = SIZE_MAX;
  std::optional<size_t> mark_above_bytes;  // if set, the switch also signals its queues
  size_t switch_mtu = 9000;
  double loss = 0, duplication = 0, corruption = 0;
  Time jitter{};
};

struct Layout {
  unsigned hosts = 2;
  unsigned planes = 1;
  Plane plane;
  unsigned mtu = 9000;
  bool encrypted = false;
  bool fragments = false;  // frames arrive in parts of random length
  Time timer_lag = 2us;
  uint64_t seed = 1;
  const char* algorithm = nullptr;  // of congestion control, if not the default
};

class Network {
 public:
  // Each host's window. Only the part that is used takes memory.
  static constexpr size_t kWindowBytes = 64 << 20;

  struct Statistics {
    uint64_t frames = 0;   // that reached a switch
    uint64_t dropped = 0;  // by a full buffer
    size_t longest_switch_queue = 0, longest_device_queue = 0;
    std::optional<std::vector<uint32_t>> queues;  // if set: the bytes that frames of data met
  };

  explicit Network(const Layout& layout);
  Network(const Network&) = delete;
  ~Network();

  void Run(Time duration);
  // Returns false if `done` is still false after `limit`.
  bool RunUntil(const std::function<bool()>& done, Time limit);
  // Calls `action` once the driver has returned, as a program that it woke would run.
  void Wake(std::function<void()> action) { woken_.push_back(std::move(action)); }

  // The host, or only the CPU that serves one of its ports, stands still.
  void Freeze(unsigned host, Time duration, std::optional<unsigned> port = std::nullopt);
  // From now on each host takes this long for a frame, and the frames of all its ports wait in
  // turn.
  void SlowHostsTo(Time per_frame) { frame_time_ = per_frame; }
  // Gives a frame to its receiver at once.
  void Deliver(unsigned port, sk_buff* frame);

  Time now() const { return now_; }
  model_host* host(unsigned id) { return hosts_[id].driver; }
  uint8_t* window(unsigned id) { return hosts_[id].window; }
  uint64_t Counter(unsigned id, ualink_counter counter) { return model_counter(host(id), counter); }
  Plane& plane(unsigned index) { return planes_[index]; }
  Statistics& statistics() { return statistics_; }
  std::mt19937_64& random() { return random_; }

  // Sees each frame as it is sent, and returns false to lose it.
  std::function<bool(unsigned port, const sk_buff* frame)> filter;

 private:
  // The times until which a port's two queues are busy, and its CPU is frozen.
  struct Port {
    std::chrono::duration<double, std::nano> device{}, egress{};
    Time frozen{};
    std::deque<std::chrono::duration<double, std::nano>> departures;  // of the frames at the switch
  };

  struct Host {
    Network* network = nullptr;
    unsigned id = 0;
    model_host* driver = nullptr;
    uint8_t* window = nullptr;
    std::vector<Port> ports;
    Time frozen{}, busy_until{};
  };

  struct Event {
    enum Kind : uint8_t { kAtSwitch, kAtHost, kAtDriver, kTimer };

    bool operator>(const Event& other) const {
      return std::tie(time, order) > std::tie(other.time, other.order);
    }

    Time time;
    uint64_t order = 0;
    Kind kind;
    unsigned host = 0, port = 0;
    sk_buff* frame = nullptr;
    ueth_lane* lane = nullptr;
    uint64_t deadline = 0;
  };

  static model_wire WireOf(Host& host);
  bool Chance(double probability);
  size_t Backlog(std::chrono::duration<double, std::nano> busy_until, double gigabits) const;
  void Schedule(Event event);
  void Transmit(Host& host, unsigned port, sk_buff* frame);
  void Forward(Event event);
  void Handle(Event event);

  const Layout layout_;
  std::vector<Plane> planes_;
  std::deque<Host> hosts_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::deque<std::function<void()>> woken_;
  std::mt19937_64 random_;
  Statistics statistics_;
  Time now_ = 1s, frame_time_{};
  uint64_t scheduled_ = 0;
};

}  // namespace ualink::model

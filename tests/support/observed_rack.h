// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "common/domain/probe_schedule.h"
#include "daemon/manager/doctor/analysis/finding.h"
#include "daemon/manager/telemetry/link_window.h"
#include "tests/support/signal_model.h"
#include "tests/support/testbed.h"

namespace ualink::doctor {

// What one direction of a cable does to frames, as shares of them.
struct Impairment {
  double loss = 0;
  double damage = 0;
};

struct Wire {
  Impairment to_switch;
  Impairment to_node;
  bool flaps = false;
  // Its switch port is too slow. The switch signals the queue, and does not count what that drops.
  double overflow = 0;
};

struct Traffic {
  double frames_per_second = 0;  // On each link.
  bool all_to_all = false;       // Otherwise each member sends to the next.
  double congestion = 0;         // The most that a member's queues drop, outside of bursts.
  double late = 0;               // Frames taken for lost that no queue counts.
  bool signals = false;          // The switches signal the queues that drop.
};

// The real reconciler, probe schedule and telemetry window, fed by a model of the frames in a rack.
// The doctor is given their output alone.
class ObservedRack {
 public:
  ObservedRack(const Rack& rack, uint32_t seed);

  const Rack& rack() const { return testbed_.devices().rack(); }
  Testbed& testbed() { return testbed_; }
  SimulatedRack& devices() { return testbed_.devices(); }
  size_t CableOf(int accelerator, int port) const {
    return static_cast<size_t>(accelerator) * rack().ports_per_accelerator() + port;
  }
  Wire& wire(size_t cable) { return cables_[cable].wire; }
  // Whether a probe or any traffic has entered it since ResetCarried().
  bool Carried(size_t cable) const { return cables_[cable].carried; }
  void ResetCarried();

  void CreateVpod(const std::string& name, const std::vector<uint32_t>& members,
                  const Traffic& traffic = {});
  void RestartAgent(int node);
  void CutOffAgent(int node, bool power);
  // The node loses power so many times from now on, once in each period.
  void CyclePower(int node, int times, int period_seconds);
  // In this share of all pings the node's host stalls, for 50 ms to 10 s. It loses no frame.
  void Starve(int node, double share) { nodes_[node].stalls = share; }

  const LinkWindow& window() const { return window_; }
  SignalModel& signals() { return signals_; }
  HealthTable& health() { return health_; }
  // As a new manager has none.
  void ForgetHealth();
  // Sends probes on one path, and fills in what became of them.
  void Ping(AcceleratorId from, PathProbe& path, uint32_t count);

  void Run(int seconds);
  // Much faster, for a time in which only the links' signals change. No frame is sent.
  void SkipTime(Duration time);
  Diagnosis Diagnose();

 private:
  struct Cable {
    Wire wire;
    FrameCounts node;
    FrameCounts far;
    bool carrier = false;
    bool forwards = false;  // Its switch has its address, in its vPod's VLAN.
    bool carried = false;
    std::optional<PlaneId> plane;
    uint32_t mtu = 0;
    double queue_drop = 0;  // At the switch, in this second.
    bool signals = false;
    int silent_seconds = 0;
    int next_flap = 0;
  };
  struct Member {
    ProbeSchedule schedule;
    std::vector<std::pair<PlaneId, size_t>> cables;  // Sorted.
    double late = 0;
    double congestion = 0;
  };
  struct Node {
    double stalls = 0;
    std::map<int, bool> power;  // By the second at which it changes.
  };
  struct Job {
    std::vector<uint32_t> members;
    Traffic traffic;
  };

  double Uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  size_t Below(size_t bound) { return static_cast<size_t>(Uniform() * static_cast<double>(bound)); }
  uint64_t Share(uint64_t frames, double share);
  void ReadDevices();
  Cable* FindCable(AcceleratorId id, PlaneId plane, size_t likely_port);
  uint64_t Send(Cable& from, Cable* to, uint64_t frames, uint32_t bytes);
  static uint32_t SignalledQueue(const Cable& cable);
  void TickPower();
  void TickCables();
  void Congest(const Job& job);
  void SendTraffic(const Job& job);
  void Stall(int node, int from, std::vector<PathProbe>& paths, Duration timeout);
  void Probe(int accelerator);
  void Sample();
  void SampleHealth();

  // Knuth's MMIX, because a run draws millions of numbers. Only its high bits are good.
  std::linear_congruential_engine<uint64_t, 6364136223846793005, 1442695040888963407, 0> random_;
  Testbed testbed_;
  LinkWindow window_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<Cable> cables_;
  std::vector<Member> members_;
  std::vector<Node> nodes_;
  std::vector<Job> jobs_;
  SignalModel signals_;
  HealthTable health_;
  HealthSchedule health_schedule_;
  int second_ = 0;
};

}  // namespace ualink::doctor

// SPDX-License-Identifier: Apache-2.0
// Has accelerator 0 exchange traffic with 1,023 real peers, and prints what the driver says it
// holds for them, as lines for bench/run. bench/measure builds the wiring.
#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <thread>

#include "tests/support/lab_accelerator.h"

namespace ualink {
namespace {

constexpr size_t kWindowBytes = 1 << 20;
constexpr VpodId kVpod{1};

void Touch(const Device& device, const Window& window) {
  Queue(device, 1).Atomic(Import(device, window.handle()), 0, 8, UALINK_ATOMIC_ADD, 1);
}

// The most that `hub` holds for `other` while each loads from and stores to the other.
uint32_t ActiveMemory(const LabAccelerator& hub, const LabAccelerator& other) {
  auto stream = [](const std::stop_token& stop, const Device& from, const Window& to) {
    Import import(from, to.handle());
    Queue queue(from, 1);
    std::vector<std::byte> data(kWindowBytes);
    while (!stop.stop_requested()) {
      queue.Store(import, 0, data);
      queue.Load(import, 0, data);
    }
  };
  const Device near = hub.Open(), far = other.Open();
  const Window near_window(near, kWindowBytes), far_window(far, kWindowBytes);
  std::jthread out(stream, std::cref(near), std::cref(far_window));
  std::jthread in(stream, std::cref(far), std::cref(near_window));
  uint32_t most = 0;
  for (int sample = 0; sample < 200; ++sample) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    most = std::max(most, hub.PeerOf(other).memory);
  }
  return most;
}

void Measure() {
  Driver hub_driver = OpenDriver("hub"), others_driver = OpenDriver("crowd");
  const IdBitmap everyone = IdBitmap().set();
  LabAccelerator hub(hub_driver, "hub", 0, {"c0"}, kVpod, everyone);
  // Never deleted: one by one that takes long, and the machine is about to stop.
  auto& others = *new std::list<LabAccelerator>;
  for (uint16_t id = 1; id < UALINK_MAX_ACCELS; ++id) {
    others.emplace_back(others_driver, "crowd", id, std::vector{fmt::format("c{}", id)}, kVpod,
                        everyone);
  }
  const uint32_t active = ActiveMemory(hub, others.front());

  const Device hub_device = hub.Open();
  const Window hub_window(hub_device, 8);
  for (const auto& [id, path] : DevicePaths(others_driver)) {
    const Device device(path);
    Touch(device, hub_window);
    Touch(hub_device, Window(device, 8));
  }

  std::vector<LabAccelerator::Peer> peers;
  for (int seconds = 0; seconds < 120; ++seconds) {
    peers = hub.Peers();
    if (std::ranges::none_of(peers, &LabAccelerator::Peer::active)) break;
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  if (peers.size() != others.size() || std::ranges::any_of(peers, &LabAccelerator::Peer::active)) {
    throw std::runtime_error("the driver does not list 1,023 idle peers");
  }
  uint64_t idle = 0;
  for (const LabAccelerator::Peer& peer : peers) idle += peer.memory;
  fmt::print("memory_idle_peer bytes ours {}\n", idle / peers.size());
  fmt::print("memory_1023_idle_peers bytes ours {}\n", idle);
  fmt::print("memory_active_peer bytes ours {}\n", active);
}

}  // namespace
}  // namespace ualink

int main() try { ualink::Measure(); } catch (const std::exception& failure) {
  fmt::print(stderr, "peer_memory: {}\n", failure.what());
  return 1;
}

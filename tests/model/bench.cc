// SPDX-License-Identifier: Apache-2.0
// Usage: bench_transport ROW
//
// Measures one model_* or native_* row of `make bench`, and prints lines NAME UNIT ours|peer VALUE.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>

#include "tests/model/cases.h"
#include "tests/model/native.h"

namespace ualink::model {
namespace {

void Print(std::string_view name, std::string_view unit, double ours,
           std::optional<double> peer = std::nullopt) {
  fmt::print("{} {} ours {:.6g}\n", name, unit, ours);
  if (peer) fmt::print("{} {} peer {:.6g}\n", name, unit, *peer);
}

void PrintStall(std::string_view name, Time stall) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  Print(name, "us", Microseconds(stall).count(), Microseconds(Plane().round_trip).count());
}

void OneLoss() {
  PrintStall("model_one_loss", StallAfterOneLoss({}, 1s));
  PrintStall("model_one_loss_1500", StallAfterOneLoss({.mtu = 1500}, 100ms));
}

void FastLink() {
  const Plane plane = {.gigabits = 400, .round_trip = 50us};
  Print("model_400g", "Gb/s", SteadyGigabits({.plane = plane}, 50ms), plane.gigabits);
}

void Loss() {
  for (const auto& [name, gigabits] : {std::pair{"model_loss", 25.0}, {"model_loss_100g", 100.0}}) {
    Print(name, "Gb/s", SteadyGigabits({.plane = {.gigabits = gigabits, .loss = 0.001}}, 200ms),
          SteadyGigabits({.plane = {.gigabits = gigabits}}, 50ms));
  }
}

void DeadPath() { PrintStall("model_dead_path", StallAfterDeadPath({.planes = 6})); }

void ManyToOne() {
  const IncastResult result = Incast({.hosts = 72}, 200ms);
  Print("model_incast", "Gb/s", result.gigabits, Plane().gigabits);
  Print("model_incast_dropped", "%", 100 * result.dropped);
  Print("model_incast_fairness", "index", result.fairness);
  Print("model_incast_queue", "kB", static_cast<double>(result.p99_queue_bytes) / 1e3,
        Plane().PipeBytes() / 1e3);
}

// The same incast, for each algorithm, through a switch that marks and one that does not.
void Algorithms() {
  for (const char* algorithm : {"delay", "nscc"}) {
    for (const bool marks : {false, true}) {
      const Plane plane = {.mark_above_bytes = marks ? std::optional(kUsualMark) : std::nullopt};
      const IncastResult result =
          Incast({.hosts = 72, .plane = plane, .algorithm = algorithm}, 50ms);
      const std::string name = fmt::format("model_{}{}", algorithm, marks ? "_marked" : "");
      Print(name, "Gb/s", result.gigabits);
      Print(name + "_dropped", "%", 100 * result.dropped);
      Print(name + "_fairness", "index", result.fairness);
      Print(name + "_queue", "kB", static_cast<double>(result.p99_queue_bytes) / 1e3);
    }
  }
}

// The two take short turns, so that other work on the host disturbs both alike. The turn with the
// median ratio is printed.
void Native(std::string_view name, bool encrypted) {
  std::vector<std::pair<double, double>> turns(41);
  for (auto& [ours, peer] : turns) {
    ours = TransportBytesPerSecond(encrypted, 10ms);
    peer = BareLoopBytesPerSecond(encrypted, 10ms);
  }
  std::ranges::sort(turns, {}, [](const auto& turn) { return turn.first / turn.second; });
  const auto [ours, peer] = turns[turns.size() / 2];
  Print(name, "MB/s", ours / 1e6, peer / 1e6);
}

int Main(const std::string& row) {
  const std::map<std::string, std::function<void()>> rows = {
      {"model_one_loss", OneLoss},
      {"model_400g", FastLink},
      {"model_loss", Loss},
      {"model_dead_path", DeadPath},
      {"model_incast", ManyToOne},
      {"model_algorithms", Algorithms},
      {"native_store_64k", [&] { Native(row, false); }},
      {"native_encrypted_64k", [&] { Native(row, true); }}};
  if (rows.contains(row)) {
    rows.at(row)();
    return 0;
  }
  fmt::print(stderr, "usage: bench_transport ROW, which is one of:\n");
  for (const auto& [name, run] : rows) fmt::print(stderr, "  {}\n", name);
  return 2;
}

}  // namespace
}  // namespace ualink::model

int main(int argc, char** argv) try {
  return ualink::model::Main(argc == 2 ? argv[1] : "");
} catch (const std::exception& failure) {
  fmt::print(stderr, "bench_transport: {}\n", failure.what());
  return 1;
}

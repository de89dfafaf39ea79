// SPDX-License-Identifier: Apache-2.0
//
// The manager's side of a driver, for the tests of every dialect.
#pragma once

#include <gmock/gmock.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "common/net/switches/dialects.h"
#include "daemon/manager/southbound/driver.h"

namespace ualink::switches {

using namespace std::chrono_literals;
using Outcome = WriteResult::Outcome;

inline constexpr VlanId kTrain{10};
inline constexpr MacKey kMac{kTrain, PortAddress(PlaneId(3), AcceleratorId(171))};
inline constexpr Timing kTestTiming = {.probe_timeout = 2min,
                                       .min_backoff = 10ms,
                                       .max_backoff = 50ms,
                                       .poll_interval = 50ms,
                                       .confirm_interval = 5ms};

inline TableDelta Grant() { return {{{kTrain, "train"}}, {{"swp1", kTrain}}, {{kMac, "swp1"}}}; }
inline TableDelta Revocation() {
  return {{{kTrain, std::nullopt}}, {{"swp1", std::nullopt}}, {{kMac, std::nullopt}}};
}

inline SwitchHealth HealthOf(const std::string& address, const std::vector<std::string>& ports) {
  const auto connection = Connection::To(ParseAddress(address).value(), kTestTiming);
  SwitchHealth health;
  for (const std::string& port : ports) health.ports[port];
  EXPECT_EQ(NegotiateDialect(*connection, {}).value()->ReadHealth(health), absl::OkStatus());
  return health;
}

// Passes items from the driver's threads to the test's.
template <typename T>
class Queue {
 public:
  void Push(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    ready_.notify_all();
  }
  T Pop() {
    std::unique_lock lock(mutex_);
    if (!ready_.wait_for(lock, 1min, [this] { return !items_.empty(); })) {
      throw std::runtime_error("nothing came");
    }
    T item = std::move(items_.front());
    items_.pop_front();
    return item;
  }
  bool empty() {
    const std::lock_guard lock(mutex_);
    return items_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<T> items_;
};

// The switch as its reports so far show it.
struct ReportedState {
  template <typename Map>
  static void Merge(const Map& changes, Map& existing) {
    for (const auto& [key, value] : changes) existing[key] = value;
    std::erase_if(existing, [](const auto& entry) { return !entry.second; });
  }

  void Take(const SwitchReport& report) {
    if (report.whole) *this = {.wholes = wholes + 1, .superseded = report.superseded};
    if (report.identity) identity = *report.identity;
    if (report.progress) progress.push_back(*report.progress);
    for (const PortReport& port : report.ports) ports[port.name] = port;
    Merge(report.tables.vlans, tables.vlans);
    Merge(report.tables.access_vlans, tables.access_vlans);
    Merge(report.tables.static_macs, tables.static_macs);
    for (const auto& [vlan, slots] : report.tables.reduce_slots) tables.reduce_slots[vlan] = slots;
    std::erase_if(tables.reduce_slots, [](const auto& entry) { return entry.second == 0; });
  }

  int wholes = 0;
  bool superseded = false;
  SwitchIdentity identity;
  std::map<std::string, PortReport> ports;
  TableDelta tables;
  std::vector<WriteProgress> progress;
};

// A driver, with a listener that queues all that it is told.
struct Manager final : SwitchListener {
  explicit Manager(const std::string& address, Term term = Term(1), bool claim = true,
                   const Timing& timing = kTestTiming, const Access& access = {})
      : driver(Dial(address, access, term, claim, *this, timing)) {}

  void OnReport(SwitchReport report) override { reports.Push(std::move(report)); }
  void OnWriteResult(WriteResult result) override { results.Push(std::move(result)); }
  void OnLost(std::string reason) override { losses.Push(std::move(reason)); }

  WriteResult Write(TableDelta delta) {
    driver->Apply(std::move(delta));
    return results.Pop();
  }

  // These apply reports to `seen` until the condition holds. They throw if it never does.
  void Await(const std::function<bool()>& condition) {
    while (!condition()) seen.Take(reports.Pop());
  }
  void AwaitWhole() {
    Await([this, before = seen.wholes] { return seen.wholes > before; });
  }
  void AwaitTables(const TableDelta& tables) {
    Await([&] { return seen.tables == tables; });
  }
  // Applies the reports that have already arrived.
  const ReportedState& Now() {
    Await([this] { return reports.empty(); });
    return seen;
  }

  ReportedState seen;
  Queue<SwitchReport> reports;
  Queue<WriteResult> results;
  Queue<std::string> losses;
  std::unique_ptr<SwitchDriver> driver;
};

}  // namespace ualink::switches

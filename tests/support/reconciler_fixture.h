// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/domain/id_list.h"
#include "common/domain/refusal.h"
#include "tests/support/paths.h"
#include "tests/support/testbed.h"

namespace ualink {

using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Three trays of two switches, and six links from each accelerator.
inline const Rack kRack{"small", "ualoe", 2, 4, 3, 2, 3, 2, 400'000'000'000, 1 << 30};
inline const Settings kDefaults;

inline AcceleratorId Id(int value) { return AcceleratorId(static_cast<uint16_t>(value)); }
inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

inline std::vector<std::string> TextsOf(const std::vector<DeviceCondition>& conditions) {
  std::vector<std::string> texts;
  for (const DeviceCondition& condition : conditions) texts.push_back(condition.why.Text());
  return texts;
}

class ReconcilerTest : public ::testing::Test {
 protected:
  explicit ReconcilerTest(const Rack& rack = kRack, const Settings& settings = {})
      : bed_(rack, 1, settings) {
    bed_.Drain();
  }

  void Do(const Request& request) {
    ASSERT_EQ(bed_.Change(request), absl::OkStatus());
    bed_.Drain();
  }
  std::optional<Reason> WhyNot(const Request& request) { return ReasonOf(bed_.Change(request)); }
  void Create(const std::string& name, std::vector<uint32_t> ids) {
    Do(CreateVpod{name, std::move(ids)});
  }
  void Delete(const std::string& name) { Do(DeleteVpod{name}); }
  std::string Members(const std::string& name) { return FormatIds(Vpod(name).accelerators); }
  // Those that were logged since the last call.
  std::vector<std::string> TakeEvents(std::optional<EventKind> kind = std::nullopt) {
    std::vector<std::string> lines;
    for (const Event& event : std::exchange(bed_.events, {})) {
      if (!kind || event.kind == kind) lines.push_back(event.text);
    }
    return lines;
  }
  // From now on, no message may take one of these paths out of use.
  void KeepTraffic(int from, int to) {
    bed_.after_each_message = [this, from, to, paths = PathsInUse(from, to)] {
      ASSERT_GE(PathsInUse(from, to), paths);
      ASSERT_GE(PathsInUse(to, from), paths);
    };
  }
  void SetTray(int tray, bool power) {
    for (int slot : {0, 1}) bed_.SetSwitch(tray * 2 + slot, power);
    bed_.Drain();
  }
  void Restart() {
    bed_.RestartManager();
    bed_.RunFor(kDefaults.device_timeout);
  }
  const VpodView& Vpod(const std::string& name) { return *bed_.snapshot().vpods.at(name); }
  const AcceleratorView& Accelerator(int id) { return *bed_.snapshot().accelerators.at(Id(id)); }
  int PathsInUse(int from, int to) {
    return static_cast<int>(std::ranges::count_if(FindPaths(bed_.devices()), [&](const Path& path) {
      return path.from == from && path.to == to && path.in_use;
    }));
  }
  NodeHello Stranger(int like_node) {
    NodeHello hello = bed_.devices().Hello(like_node);
    hello.name = hello.chassis_id = "stranger";
    for (AcceleratorReport& report : hello.accelerators) report.guid += "-new";
    return hello;
  }

  Testbed bed_;
};

}  // namespace ualink

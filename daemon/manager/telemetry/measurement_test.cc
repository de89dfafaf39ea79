// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>
#include <prometheus/metric_family.h>

#include <cmath>
#include <random>

#include "common/domain/probe_schedule.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/metrics.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr uint16_t kMembers = 12;
constexpr uint16_t kPorts = 4;
constexpr VpodId kVpod{7};

AcceleratorId Id(size_t number) { return AcceleratorId(static_cast<uint16_t>(number)); }
std::string GuidOf(size_t id) { return fmt::format("guid{}", id); }

// One vPod. Accelerator n is alone in node n, and its port p leads to switch p.
class TelemetryHubTest : public testing::Test {
 protected:
  TelemetryHubTest() {
    snapshot_.vpods["pod"] = std::make_shared<VpodView>(VpodView{.id = kVpod});
    for (uint16_t id = 0; id < kMembers; ++id) {
      AcceleratorView view = {.id = Id(id),
                              .guid = GuidOf(id),
                              .node = NodeSlot(id),
                              .state = AcceleratorState::kActive,
                              .vpod = "pod"};
      for (uint16_t port = 0; port < kPorts; ++port) {
        view.links.push_back({.far_switch = SwitchPosition{port, 0},
                              .switch_port = fmt::format("swp{}", id),
                              .node_end = {.reported = true, .carrier = true},
                              .plane = PlaneId(static_cast<uint16_t>(port * 512)),
                              .usable = true});
        snapshot_.switches[{port, 0}] = std::make_shared<SwitchView>();
      }
      snapshot_.accelerators[Id(id)] = std::make_shared<AcceleratorView>(view);
      NodeView node;
      node.accelerators = {Id(id)};
      snapshot_.nodes[NodeSlot(id)] = std::make_shared<NodeView>(node);
    }
  }

  void Edit(size_t id, const std::function<void(AcceleratorView&)>& edit) {
    AcceleratorView view = *snapshot_.accelerators.at(Id(id));
    edit(view);
    snapshot_.accelerators[Id(id)] = std::make_shared<AcceleratorView>(view);
  }

  LinkMeasurement Link(size_t id, size_t port) {
    LinkMeasurement link;
    hub_.Read(
        [&](auto&, const LinkWindow& window, Time now) { link = window.Read(Id(id), port, now); });
    return link;
  }

  void Report(uint16_t id, AcceleratorSamples samples) {
    if (samples.guid.empty()) samples.guid = GuidOf(id);
    hub_.AddNodeSamples(NodeSlot(id), samples);
  }

  // Of link 0/0, after `wait`.
  void Count(Duration wait, FrameCounts total) {
    now_ += wait;
    Report(0, {.counted = true, .ports = {{0, total}}});
  }

  static AcceleratorConfig ConfigOf(size_t id) {
    AcceleratorConfig config = {.id = Id(id), .vpod = kVpod, .members = (1 << kMembers) - 1};
    for (int port = 0; port < kPorts; ++port) {
      config.ports.push_back({.plane = PlaneId(static_cast<uint16_t>(port * 512))});
    }
    return config;
  }

  // A second each, in which link 5/2 loses that share of the frames that cross it either way.
  void RunRounds(int rounds, double loss) {
    for (; rounds > 0; --rounds, now_ += 1s) {
      for (uint16_t id = 0; id < kMembers; ++id) {
        const auto probe = [&](std::vector<PathProbe>& paths, uint32_t count, Duration) {
          for (PathProbe& path : paths) {
            const bool crosses = path.port == 2 && (id == 5 || path.peer == Id(5));
            path.sent = count;
            path.answered = std::binomial_distribution<uint32_t>(
                count, crosses ? (1 - loss) * (1 - loss) : 1)(random_);
            sent_ += count;
          }
        };
        Report(id, {.vpod = kVpod, .probes = schedules_[id].RunRound(ConfigOf(id), probe)});
      }
    }
  }

  std::vector<std::string> LinksThat(const std::function<bool(const LinkMeasurement&)>& test) {
    std::vector<std::string> names;
    for (size_t link = 0; link < size_t{kMembers} * kPorts; ++link) {
      if (!test(Link(link / kPorts, link % kPorts))) continue;
      names.push_back(fmt::format("{}/{}", link / kPorts, link % kPorts));
    }
    return names;
  }

  Snapshot snapshot_;
  Time now_{3000s};
  TelemetryHub hub_{[this] { return std::make_shared<const Snapshot>(snapshot_); },
                    [this] { return now_; }};
  std::array<ProbeSchedule, kMembers> schedules_;
  std::mt19937 random_{1};
  uint64_t sent_ = 0;
};

using Names = std::vector<std::string>;

TEST_F(TelemetryHubTest, ReductionsAreCountedAndTheirFailuresAreNoErrors) {
  Count(0s, {.reduced_bytes = 100, .reduce_failures = 1});
  Count(1s, {.reduced_bytes = 500, .reduce_failures = 4});
  const FrameCounts growth = {.reduced_bytes = 400, .reduce_failures = 3};
  EXPECT_EQ(Link(0, 0).node_end.recent, growth);
  EXPECT_EQ(hub_.totals().nodes.at(NodeSlot(0)).frames, growth);
  EXPECT_EQ(Link(0, 0).node_end.rates->errors, 0);
  EXPECT_FALSE(Link(0, 0).has_errors());
  EXPECT_TRUE(hub_.TakeLinkErrors().empty());
}

TEST_F(TelemetryHubTest, RatesAndRecentCountsComeFromGrowth) {
  Count(0s, {.tx_bytes = 1000, .tx_lost = 50});
  EXPECT_FALSE(Link(0, 0).node_end.rates);
  Count(2s, {.tx_bytes = 1600, .tx_lost = 54});
  EXPECT_EQ(Link(0, 0).node_end.recent, (FrameCounts{.tx_bytes = 600, .tx_lost = 4}));
  EXPECT_EQ(Link(0, 0).node_end.rates->tx_bytes, 300);
  EXPECT_EQ(Link(0, 0).node_end.rates->errors, 2);

  now_ += 29s;
  Report(0, {.counted = true});
  EXPECT_EQ(Link(0, 0).node_end.sampled_at, now_);
  EXPECT_EQ(Link(0, 0).node_end.rates->tx_bytes, 0);
  EXPECT_TRUE(Link(0, 0).has_errors());
  now_ += 30s;
  EXPECT_FALSE(Link(0, 0).has_errors());
}

TEST_F(TelemetryHubTest, ACounterThatStartsAgainOrANewDeviceAddsNothing) {
  Count(0s, {.tx_lost = 50});
  Count(1s, {.tx_lost = 60});
  Count(1s, {.tx_lost = 3});
  Count(1s, {.tx_lost = 4});
  EXPECT_EQ(Link(0, 0).node_end.recent.tx_lost, 11);

  Edit(0, [](AcceleratorView& view) { view.guid = "spare"; });
  Count(1s, {.tx_lost = 100});
  EXPECT_FALSE(Link(0, 0).node_end.sampled_at);
  Report(0, {.guid = "spare", .ports = {{0, {.tx_lost = 9000}}}});
  EXPECT_EQ(Link(0, 0).node_end.recent.tx_lost, 0);
  EXPECT_EQ(hub_.totals().nodes.at(NodeSlot(0)).frames.tx_lost, 11);
}

TEST_F(TelemetryHubTest, WhatPiledUpInALongSilenceIsNotRecent) {
  Count(0s, {});
  Count(10min, {.tx_lost = 50});
  EXPECT_FALSE(Link(0, 0).has_errors());
  EXPECT_EQ(hub_.totals().nodes.at(NodeSlot(0)).frames.tx_lost, 50);
}

TEST_F(TelemetryHubTest, HugeCountsDoNotWrap) {
  for (int lock = 0; lock < 2; ++lock) {
    Count(1s, {});
    Count(1s, {.tx_lost = uint64_t{1} << 63, .rx_damaged = uint64_t{1} << 63});
  }
  EXPECT_EQ(Link(0, 0).node_end.recent.tx_lost, UINT64_MAX);
  EXPECT_EQ(Link(0, 0).node_end.recent.errors(), UINT64_MAX);
}

TEST_F(TelemetryHubTest, ADeviceSpeaksOnlyForItself) {
  const std::vector<PathProbe> lost = {{0, Id(2), 100, 0}};
  Report(1, {.guid = GuidOf(0), .ports = {{0, {}}}, .vpod = kVpod, .probes = lost});
  Report(0, {.ports = {{kPorts, {}}}, .vpod = kVpod.Next(), .probes = lost});
  Report(0, {.vpod = kVpod,
             .probes = {
                 {kPorts, Id(2), 9, 0}, {0, Id(999), 9, 0}, {0, Id(0), 9, 0}, {0, Id(2), 9, 10}}});
  const SwitchPortSample sample = {Id(0), 0, "swp0"};
  hub_.AddSwitchSamples({1, 0}, {&sample, 1});
  EXPECT_EQ(LinksThat([](const LinkMeasurement& link) {
              return link.node_end.sampled_at || link.switch_end.sampled_at ||
                     link.probes_from.sent > 0 || link.probes_to.sent > 0;
            }),
            Names{});

  hub_.AddSwitchSamples({0, 0}, {&sample, 1});
  Report(0, {.vpod = kVpod, .probes = lost});
  EXPECT_TRUE(Link(0, 0).switch_end.sampled_at);
  EXPECT_EQ(Link(2, 0).probes_to, (ProbeCount{100, 100}));
}

TEST_F(TelemetryHubTest, AHealthyLinkGetsOneProbeARoundEachWay) {
  RunRounds(kMembers - 1, 0);
  EXPECT_EQ(sent_, (kMembers - 1) * kMembers * kPorts);
  EXPECT_EQ(Link(3, 1).probes_from, (ProbeCount{kMembers - 1, 0}));
  EXPECT_EQ(Link(3, 1).probes_to, (ProbeCount{kMembers - 1, 0}));
  EXPECT_TRUE(hub_.TakeLinkErrors().empty());
}

TEST_F(TelemetryHubTest, OnlyTheSilentLinkLooksSilentAndItsRepairClearsAll) {
  for (int round = 0; round < 20; ++round) {
    RunRounds(1, 1);
    EXPECT_EQ(LinksThat(&LinkMeasurement::silent), Names{"5/2"});
  }
  EXPECT_LE(sent_, 20 * (kMembers * kPorts + 2 * 4 * 8));
  RunRounds(1, 0);
  EXPECT_EQ(LinksThat(&LinkMeasurement::has_errors), Names{});
}

TEST_F(TelemetryHubTest, ALinkThatGoesDownTakesItsLossesAlong) {
  RunRounds(5, 1);
  Edit(5, [](AcceleratorView& view) {
    view.links[2].node_end.carrier = view.links[2].usable = false;
  });
  RunRounds(5, 1);
  EXPECT_EQ(LinksThat(&LinkMeasurement::has_errors), Names{});
}

TEST_F(TelemetryHubTest, OnlyTheLossyLinkLosesWithSeveralPeersAndStaysInSight) {
  RunRounds(120, 0.02);
  for (int minute = 0; minute < 3; ++minute) {
    RunRounds(60, 0.02);
    EXPECT_EQ(LinksThat([](const LinkMeasurement& link) { return link.peers.size() > 1; }),
              Names{"5/2"});
    EXPECT_GE(Link(5, 2).probes_from.sent, 2000);
  }
  RunRounds(60, 0);
  sent_ = 0;
  RunRounds(1, 0);
  EXPECT_EQ(sent_, kMembers * kPorts);
  EXPECT_EQ(LinksThat(&LinkMeasurement::has_errors), Names{});
}

TEST_F(TelemetryHubTest, ErrorsCountAgainstTheLossyLinkAndNotItsPeers) {
  RunRounds(20, 0.05);
  hub_.TakeLinkErrors();
  RunRounds(60, 0.05);
  Count(0s, {});
  Count(1s, {.tx_lost = 9, .tx_dropped = 9, .rx_damaged = 3});
  const std::map<PartId, LinkErrors> errors = hub_.TakeLinkErrors();
  EXPECT_EQ(errors.size(), 2);
  EXPECT_GT(errors.at(PartId::Link(Id(5), 2)).lost_probes, 500);
  EXPECT_EQ(errors.at(PartId::Link(Id(0), 0)).damaged, 3);
}

TEST_F(TelemetryHubTest, ALinkThatComesBackIntoUseStartsAfresh) {
  RunRounds(20, 0.2);
  for (const bool usable : {false, true}) {
    EXPECT_TRUE(Link(5, 2).has_errors());
    Edit(5, [&](AcceleratorView& view) { view.links[2].usable = usable; });
  }
  EXPECT_EQ(LinksThat(&LinkMeasurement::has_errors), Names{});
}

TEST_F(TelemetryHubTest, BackgroundProbesKeepToThePathsOfTraffic) {
  AcceleratorConfig config = ConfigOf(0);
  config.members = 0b111;
  config.ports[0].drained = true;
  config.ports[1].plane.reset();
  config.exceptions = {{Id(1), PlaneId(1024)}};
  std::set<std::pair<int, int>> probed;
  for (int round = 0; round < 4; ++round) {
    schedules_[0].RunRound(config, [&](std::vector<PathProbe>& paths, uint32_t count, Duration) {
      for (PathProbe& path : paths) {
        path.sent = count;
        probed.emplace(path.port, path.peer.value());
      }
    });
  }
  EXPECT_EQ(probed, (std::set<std::pair<int, int>>{{2, 2}, {3, 1}, {3, 2}}));
}

class HealthTest : public TelemetryHubTest {
 protected:
  HealthTest() {
    now_ += 24h;
    Edit(0, [](AcceleratorView& view) { view.links[1].node_end.speed_mbps = 100'000; });
  }

  // Of link 0/1, five minutes after the last.
  void ReadNodeEnd(const PortHealth& health) {
    now_ += 5min;
    Report(0, {.health = AcceleratorHealth{.ports = {{}, health}}});
  }
  void ReadSwitchEnd(const PortHealth& health) {
    now_ += 5min;
    hub_.AddSwitchHealth({1, 0}, {.ports = {{"swp0", health}}});
  }
  tpb::Hardware Only() {
    const tpb::ListHardwareResponse list = ListHardware(hub_, {}).value();
    EXPECT_EQ(list.hardware_size(), 1);
    return list.hardware().empty() ? tpb::Hardware() : list.hardware(0);
  }
};

TEST_F(HealthTest, TheErrorRateComesFromCountersThatGrow) {
  ReadNodeEnd({.corrected_blocks = 1'000'000});
  EXPECT_FALSE(Only().has_pre_fec_ber());
  ReadNodeEnd({.corrected_blocks = 1'030'000});
  EXPECT_EQ(Only().pre_fec_ber(), 1e-9);
  // Neither a counter that stands still, nor one that starts again, is a reading of no errors.
  ReadNodeEnd({.corrected_blocks = 1'030'000});
  ReadNodeEnd({.corrected_blocks = 5});
  EXPECT_EQ(Only().pre_fec_ber(), 1e-9);
  EXPECT_EQ(hub_.totals().nodes.at(NodeSlot(0)).fec.corrected_blocks, 30'000);
  EXPECT_TRUE(hub_.TakeLinkErrors().empty());
}

TEST_F(HealthTest, ARiseDegradesALinkUntilItTrainsAgain) {
  for (int reading = 0; reading < 30; ++reading) ReadSwitchEnd({.pre_fec_ber = 1e-8});
  // One wild reading is no rise.
  ReadSwitchEnd({.pre_fec_ber = 1e-4});
  EXPECT_FALSE(Only().degrading());
  for (int reading = 0; reading < 8; ++reading)
    ReadSwitchEnd({.module = {"A1"}, .rx_power_dbm = -9.5, .pre_fec_ber = 1e-6});
  EXPECT_TRUE(Only().degrading());
  const LinkSignal signal = hub_.TakeLinkErrors().at(PartId::Link(Id(0), 1)).signal;
  EXPECT_EQ(signal.rx_power_dbm, -9.5);
  EXPECT_THAT(signal.serials, testing::ElementsAre("A1"));
  std::map<std::string, double> metrics;
  for (const prometheus::MetricFamily& family : MakeMetrics(hub_, {})->Collect())
    metrics[family.name] = family.metric[0].gauge.value;
  EXPECT_GT(metrics["ualink_link_pre_fec_ber"], 1e-7);
  EXPECT_EQ(metrics["ualink_device_rx_power_dbm"], -9.5);
  EXPECT_FALSE(metrics.contains("ualink_fec_corrected_blocks_total"));

  Edit(0, [](AcceleratorView& view) { ++view.links[1].carrier_losses; });
  for (int reading = 0; reading < 30; ++reading) ReadSwitchEnd({.pre_fec_ber = 1e-6});
  EXPECT_FALSE(Only().degrading());
}

// Here a factor of three is one standard deviation, which is harsher than the doctor's scenarios.
TEST(ErrorTrend, NoiseAloneIsNoRiseInAMonth) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, std::log(3));
  for (int link = 0; link < 100; ++link) {
    ErrorTrend trend;
    for (int reading = 0; reading < 30 * 288; ++reading) {
      trend.Add(1e-6 * noise(random));
      ASSERT_FALSE(trend.degrading()) << "link " << link << ", reading " << reading;
    }
  }
}

TEST_F(HealthTest, ADevicesNonsenseIsLeftOutAndItsTextStaysText) {
  ReadSwitchEnd({.module = {"a\n\tb" + std::string(1000, 'c'), "\xff"},
                 .temperature_c = NAN,
                 .rx_power_dbm = -INFINITY,
                 .tx_power_dbm = 1e9F,
                 .pre_fec_ber = 2});
  hub_.AddSwitchHealth({2, 0}, {.ports = {{"absent", {.temperature_c = 1}}}});
  const tpb::Hardware end = Only();
  EXPECT_EQ(end.serial(), "a\\x0a\\x09b" + std::string(54, 'c'));
  EXPECT_EQ(end.part_number(), "\\xff");
  EXPECT_FALSE(end.has_temperature_c() || end.has_rx_power_dbm() || end.has_tx_power_dbm() ||
               end.has_pre_fec_ber());
}

TEST_F(HealthTest, AModuleThatDiesKeepsItsSerialNumberAndANewOneIsHistory) {
  ReadNodeEnd({.module = {"OLD"}});
  Edit(0, [](AcceleratorView& view) { view.links[1].state = LinkState::kDown; });
  ReadNodeEnd({});
  EXPECT_EQ(Only().serial(), "OLD");
  Edit(0, [](AcceleratorView& view) { view.links[1].state = LinkState::kUp; });
  ReadNodeEnd({.module = {"NEW"}});
  EXPECT_THAT(hub_.TakeLinkErrors().at(PartId::Link(Id(0), 1)).signal.serials,
              testing::ElementsAre("NEW"));
  Edit(0, [](AcceleratorView& view) { view.guid = "spare"; });
  EXPECT_EQ(ListHardware(hub_, {}).value().hardware_size(), 0);
}

TEST_F(HealthTest, PagesHoldEachPartOnce) {
  for (uint16_t id = 0; id < kMembers; ++id) {
    hub_.AddNodeHealth(NodeSlot(id), {{fmt::format("N{}", id)}});
    AcceleratorHealth health = {{{fmt::format("A{}", id)}}};
    for (int port = 0; port < kPorts; ++port)
      health.ports.push_back({{fmt::format("M{}.{}", id, port)}});
    Report(id, {.health = health});
  }
  std::multiset<std::string> serials;
  tpb::ListHardwareRequest request;
  request.set_page_size(7);
  do {
    const tpb::ListHardwareResponse page = ListHardware(hub_, request).value();
    for (const tpb::Hardware& part : page.hardware()) serials.insert(part.serial());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_EQ(serials.size(), kMembers * (2 + kPorts));
  EXPECT_EQ(std::set(serials.begin(), serials.end()).size(), serials.size());
  request.set_serial("M11.2");
  EXPECT_EQ(ListHardware(hub_, request).value().hardware(0).name(), "11/2");
}

TEST(Pacing, EveryWindowHoldsTwoSamplesOfEachEnd) {
  EXPECT_EQ(Pacing::For(2592, true).node_interval, 1s);
  for (const size_t links : {0, 48, 2592, 10'000, 73'728, 262'144}) {
    const Pacing pacing = Pacing::For(links, false);
    EXPECT_LE(2 * std::max(pacing.node_interval, pacing.switch_interval), pacing.window);
  }
}

TEST(Pacing, TheOperatorMaySlowItButNotForWhoeverWatches) {
  const Pacing slow = Pacing::For(2592, false, 300s);
  EXPECT_EQ(slow.node_interval, 60s);
  EXPECT_EQ(slow.switch_interval, 300s);
  EXPECT_GE(slow.window, 600s);
  EXPECT_EQ(Pacing::For(2592, true, 60s).node_interval, 1s);
}

}  // namespace
}  // namespace ualink

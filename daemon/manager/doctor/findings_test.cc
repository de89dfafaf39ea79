// SPDX-License-Identifier: Apache-2.0
// The life of findings, on a simulated rack with frames and probes. UALINK_SEED=N runs one seed of
// the random test; UALINK_SEEDS=N runs the first N.
#include <gmock/gmock.h>
#include <prometheus/metric_family.h>

#include <cstdlib>

#include "daemon/manager/api/messages.h"
#include "daemon/manager/doctor/finding_tracker.h"
#include "daemon/manager/telemetry/metrics.h"
#include "tests/support/invariants.h"
#include "tests/support/observed_rack.h"

namespace ualink::doctor {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Keys = std::set<std::string>;

constexpr int kDefaultSeeds = 200;
constexpr Traffic kCongested = {.frames_per_second = 1e5, .all_to_all = true, .congestion = 0.05};

// small-8, with the tracker run as the manager runs it.
class MonitoredRack : public ObservedRack {
 public:
  explicit MonitoredRack(uint32_t seed = 1)
      : ObservedRack(LoadRack("racks/small-8.yaml").value(), seed) {
    Restart();
  }

  void Restart() {
    testbed().RestartManager();
    tracker_.emplace(testbed().now());
    ForgetHealth();
    Run(1);
  }

  void Monitor(int seconds) {
    for (; seconds > 0; seconds -= 2) {
      Run(2);
      if (!tracker_->KnowsEnough(snapshot(), testbed().now())) continue;
      testbed().reconciler().UpdateFindings(tracker_->Update(
          snapshot(), Diagnose(), testbed().now(),
          [this](const Snapshot&, std::vector<TrialPath>& paths) { RunTrial(paths); }));
      testbed().Drain();
    }
  }

  const Snapshot& snapshot() { return testbed().snapshot(); }
  const VpodView& vpod() { return *snapshot().vpods.at("train"); }
  void Impair(size_t cable, double loss) { wire(cable) = {{loss}, {loss}}; }
  void ImpairSwitch(int index, double loss) {
    for (size_t cable = 0; cable < devices().cables().size(); ++cable) {
      if (devices().cables()[cable].switch_index == index) Impair(cable, loss);
    }
  }
  Keys Open() {
    Keys keys;
    for (const auto& [key, finding] : snapshot().findings) keys.insert(key);
    return keys;
  }
  std::set<size_t> CablesOutOfUse() {
    std::set<size_t> cables;
    for (const auto& [id, view] : snapshot().accelerators) {
      for (int port = 0; port < std::ssize(view->links); ++port) {
        if (view->links[port].out_of_use) cables.insert(CableOf(id.value(), port));
      }
    }
    return cables;
  }
  std::vector<EventKind> FindingEvents() {
    std::vector<EventKind> kinds;
    for (const Event& event : testbed().events) {
      if (!event.finding.empty()) kinds.push_back(event.kind);
    }
    return kinds;
  }

  // The share of every trial's probes whose answers come too late.
  double late_in_trials = 0;

 private:
  void RunTrial(std::vector<TrialPath>& paths) {
    const auto probe = [&](AcceleratorId from, PathProbe& path) {
      Ping(from, path, kTrialProbes);
      path.answered -= static_cast<uint32_t>(path.answered * late_in_trials);
    };
    for (TrialPath& path : paths) {
      probe(path.from, path.suspect);
      if (path.control) probe(path.from, *path.control);
    }
  }

  std::optional<FindingTracker> tracker_;
};

class FindingsTest : public testing::Test {
 protected:
  FindingsTest() {
    rack.CreateVpod("train", {0, 1, 2, 3, 4, 5, 6, 7});
    rack.Monitor(10);
  }

  MonitoredRack rack;
};

TEST_F(FindingsTest, ASilentSwitchLeavesUseAndComesBack) {
  rack.ImpairSwitch(2, 1);
  rack.Monitor(20);
  EXPECT_THAT(rack.Open(), ElementsAre("silent tray1-sw0"));
  EXPECT_EQ(rack.CablesOutOfUse().size(), 8U);
  EXPECT_EQ(rack.vpod().bandwidth.Text(), "5/6");
  rack.Restart();
  rack.Monitor(200);
  EXPECT_THAT(rack.Open(), ElementsAre("silent tray1-sw0"));
  rack.ImpairSwitch(2, 0);
  rack.Monitor(20);
  EXPECT_EQ(DomainHealth(rack.snapshot()), Health::kHealthy);
  EXPECT_THAT(rack.FindingEvents(),
              ElementsAre(EventKind::kFindingOpened, EventKind::kLinksTakenOut,
                          EventKind::kLinksTakenBack, EventKind::kFindingClosed));
}

TEST_F(FindingsTest, ANewManagerClosesAFindingThatTrialsDisprove) {
  const size_t cable = rack.CableOf(4, 1);
  rack.Impair(cable, 1);
  for (int step = 0; step < 30 && rack.Open().empty(); ++step) rack.Monitor(2);
  ASSERT_THAT(rack.Open(), ElementsAre("silent 4/1"));
  ASSERT_THAT(rack.CablesOutOfUse(), IsEmpty());
  rack.Impair(cable, 0);
  rack.Restart();
  rack.Monitor(20);
  EXPECT_THAT(rack.Open(), IsEmpty());
  EXPECT_EQ(rack.vpod().bandwidth.Text(), "1/1");
}

TEST_F(FindingsTest, ALossyLinkThatFailsAgainMustProveItselfForLonger) {
  const size_t cable = rack.CableOf(5, 2);
  std::vector<int> waits;
  for (int time = 0; time < 2; ++time) {
    rack.Impair(cable, 0.05);
    rack.Monitor(60);
    ASSERT_THAT(rack.CablesOutOfUse(), ElementsAre(cable));
    rack.Impair(cable, 0);
    for (waits.push_back(0); !rack.Open().empty() && waits.back() < 100; waits.back() += 2)
      rack.Monitor(2);
  }
  EXPECT_THAT(waits, ElementsAre(6, 12));
}

TEST_F(FindingsTest, NothingLeavesUseWhileTheControlSuffersToo) {
  rack.late_in_trials = 0.5;
  rack.Impair(rack.CableOf(5, 2), 1);
  rack.Monitor(60);
  EXPECT_THAT(rack.Open(), ElementsAre("silent 5/2"));
  EXPECT_THAT(rack.CablesOutOfUse(), IsEmpty());
}

TEST_F(FindingsTest, OnlyAnMtuThatIsTooSmallForTheFramesTakesALinkOut) {
  rack.devices().SetMtu(rack.CableOf(1, 1), SimulatedRack::End::kSwitch, 8000);
  rack.devices().SetMtu(rack.CableOf(6, 4), SimulatedRack::End::kSwitch, 1500);
  rack.Monitor(4);
  EXPECT_THAT(rack.Open(), ElementsAre("mtu_mismatch 1/1", "mtu_mismatch 6/4"));
  EXPECT_THAT(rack.CablesOutOfUse(), ElementsAre(rack.CableOf(6, 4)));
  const int its_switch = rack.devices().cables()[rack.CableOf(6, 4)].switch_index;
  rack.testbed().SetSwitch(its_switch, true, Condition::kCutOff);
  rack.Monitor(30);
  EXPECT_THAT(rack.CablesOutOfUse(), ElementsAre(rack.CableOf(6, 4)));
  rack.testbed().SetSwitch(its_switch, true);
  rack.devices().SetMtu(rack.CableOf(6, 4), SimulatedRack::End::kSwitch, 9000);
  rack.Monitor(4);
  EXPECT_THAT(rack.CablesOutOfUse(), IsEmpty());
}

TEST_F(FindingsTest, ADegradingLinkStaysInUseAndItsWarningOutlivesARestart) {
  using std::chrono::hours;
  const size_t cable = rack.CableOf(5, 2);
  rack.signals().LabelParts();
  rack.SkipTime(hours(3));
  rack.signals().Degrade(cable, LinkSide::kSwitch, rack.testbed().now(), hours(6));
  rack.SkipTime(rack.signals().LosesFramesAt(cable, LinkSide::kSwitch) - hours(7) -
                rack.testbed().now());
  rack.Monitor(6);
  ASSERT_THAT(rack.Open(), ElementsAre("degrading 5/2"));
  EXPECT_THAT(rack.snapshot().findings.at("degrading 5/2")->next_step,
              testing::HasSubstr("CABLE-32-0"));
  EXPECT_EQ(rack.vpod().health, VpodHealth::kHealthy);

  rack.Restart();
  rack.Monitor(200);
  EXPECT_THAT(rack.FindingEvents(), ElementsAre(EventKind::kFindingOpened));

  rack.signals().Replace(cable);
  rack.SkipTime(HealthSchedule::kInterval);
  rack.Monitor(6);
  EXPECT_THAT(rack.Open(), IsEmpty());
}

TEST_F(FindingsTest, ADeadSwitchKeepsItsSerialNumberOverARestart) {
  rack.signals().LabelParts();
  rack.SkipTime(HealthSchedule::kInterval);
  rack.testbed().SetSwitch(1, false);
  rack.Monitor(10);
  rack.Restart();
  rack.Monitor(60);
  const std::string step = "check its power (serial number SN-tray0-sw1)";
  EXPECT_EQ(rack.snapshot().findings.at("switch_down tray0-sw1")->next_step, step);
  EXPECT_EQ(rack.Diagnose().findings.at(0).next_step, step);
}

TEST_F(FindingsTest, AnAdoptionClosesNothingThatIsStillTrue) {
  rack.Monitor(100);
  rack.devices().SetPlugged(0, false);
  rack.Monitor(6);
  // Either end of the link would show the fault again.
  const auto set_ends = [&](Condition condition) {
    rack.testbed().SetNode(0, true, condition);
    rack.testbed().SetSwitch(rack.devices().cables()[0].switch_index, true, condition);
  };
  ASSERT_EQ(rack.testbed().Change(AdoptRack{/*force=*/true}), absl::OkStatus());
  set_ends(Condition::kCutOff);
  rack.Monitor(8);
  set_ends(Condition::kFine);
  rack.Monitor(10);
  EXPECT_THAT(rack.FindingEvents(), ElementsAre(EventKind::kFindingOpened));
}

TEST_F(FindingsTest, AFaultThatOneDiagnosisSeesOpensNothing) {
  for (const bool plugged : {false, true}) {
    rack.devices().SetPlugged(0, plugged);
    rack.Monitor(2);
  }
  rack.Monitor(10);
  EXPECT_THAT(rack.FindingEvents(), IsEmpty());
}

// One seed: random vPods and faults, and then their repair.
class RandomFaults {
 public:
  explicit RandomFaults(uint32_t seed) : rack_(seed) {}

  void Run() {
    const Traffic traffic = Any(3) == 0 ? kCongested : Traffic();
    const std::vector<std::vector<uint32_t>> layouts = {
        {0, 1, 2, 3, 4, 5, 6, 7}, {0, 4}, {0, 1, 4, 5}};
    const std::vector<uint32_t>& members = layouts[Any(3)];
    rack_.CreateVpod("train", members, traffic);
    if (members.size() < 8) rack_.CreateVpod("serve", {2, 3, 6});
    rack_.Monitor(6);
    if (Any(4) == 0) rack_.Starve(Any(2), 0.3);
    for (int faults = 1 + Any(3); faults > 0; --faults) Inject();
    Watch(120);
    if (Any(2) == 0) rack_.Restart();
    for (int node : {0, 1}) rack_.Starve(node, 0);
    Watch(150);
    CheckHealthIsTrue(rack_.testbed(), [&](const Path& path) {
      return !bad_.contains(rack_.CableOf(path.from, path.from_port)) &&
             !bad_.contains(rack_.CableOf(path.to, path.to_port));
    });
    CheckViewsAgree();

    for (const std::function<void()>& repair : repairs_) repair();
    Watch(120);
    CheckViewsAgree();
    CheckHealthIsTrue(rack_.testbed(), [](const Path&) { return true; });
    Require(rack_.vpod().health == VpodHealth::kHealthy,
            "after the repair: " + rack_.vpod().detail);
  }

 private:
  int Any(int bound) { return rack_.testbed().Random(bound); }

  void Inject() {
    const auto cable = static_cast<size_t>(Any(48));
    const int index = Any(6);
    const int node = Any(2);
    const double loss = Any(2) == 0 ? 1 : 0.05 * (1 + Any(3));
    // Each does its harm if `on`, and else undoes it.
    const std::function<void(bool)> faults[] = {
        [=, this](bool on) { Impair(cable, on ? loss : 0); },
        [=, this](bool on) {
          for (size_t one = 0; one < 48; ++one) {
            if (rack_.devices().cables()[one].switch_index == index) Impair(one, on ? loss : 0);
          }
        },
        [=, this](bool on) {
          rack_.devices().SetMtu(cable, SimulatedRack::End::kSwitch, on ? 1500 : 9000);
          bad_.insert(cable);
        },
        [=, this](bool on) { rack_.devices().SetPlugged(cable, !on); },
        [=, this](bool on) { rack_.testbed().SetSwitch(index, !on); },
        [=, this](bool on) {
          rack_.testbed().SetNode(node, true, on ? Condition::kCutOff : Condition::kFine);
        },
    };
    const auto& fault = faults[Any(std::size(faults))];
    fault(true);
    repairs_.emplace_back([fault] { fault(false); });
  }

  void Impair(size_t cable, double loss) {
    rack_.Impair(cable, loss);
    bad_.insert(cable);
  }

  // A sound link may leave use only where the doctor cannot tell it from a bad one.
  void Watch(int seconds) {
    for (; seconds > 0; seconds -= 2) {
      rack_.Monitor(2);
      for (const auto& [key, finding] : rack_.snapshot().findings) {
        const auto sound = std::ranges::count_if(finding->links, [&](PartId link) {
          return !bad_.contains(rack_.CableOf(link.major, link.minor));
        });
        Require(!finding->out_of_use || sound == 0 ||
                    (finding->ambiguous && sound < std::ssize(finding->links)),
                "a sound link is out of use for " + key);
      }
    }
  }

  // A finding opens and closes two diagnoses late, so the views are compared at the first moment
  // at which the doctor has held still for that long.
  Keys SettledDiagnosis() {
    Keys keys;
    for (int same = 0, tries = 0; same < 3; ++tries) {
      Require(tries < 100, "the doctor never settles");
      rack_.Monitor(2);
      Keys latest;
      for (const Finding& finding : rack_.Diagnose().findings)
        latest.insert(fmt::format("{} {}", NameOf(finding.kind), finding.part));
      same = std::exchange(keys, latest) == latest ? same + 1 : 0;
    }
    return keys;
  }

  void CheckViewsAgree() {
    const Keys doctor = SettledDiagnosis();
    Keys status, metrics, events;
    const api::Status answer = DescribeStatus(rack_.snapshot(), {});
    for (const api::Finding& finding : answer.findings())
      status.insert(finding.kind() + " " + finding.part());
    for (const Event& event : rack_.testbed().events) {
      const std::string key = event.finding + " " + event.part;
      if (event.kind == EventKind::kFindingOpened)
        Require(events.insert(key).second, key + " opened twice");
      if (event.kind == EventKind::kFindingClosed)
        Require(events.erase(key) > 0, key + " closed twice");
    }
    TelemetryHub hub([&] { return rack_.testbed().reconciler().snapshot(); },
                     [&] { return rack_.testbed().now(); });
    bool healthy_in_metrics = false;
    for (const prometheus::MetricFamily& family : MakeMetrics(hub, kKindNames)->Collect()) {
      for (const prometheus::ClientMetric& metric : family.metric) {
        if (family.name == "ualink_finding_open")
          metrics.insert(metric.label[0].value + " " + metric.label[1].value);
        healthy_in_metrics |= family.name == "ualink_health" &&
                              metric.label[0].value == "healthy" && metric.gauge.value == 1;
      }
    }
    Require(status == doctor && metrics == doctor && events == doctor,
            fmt::format("the doctor finds {}; status: {}; metrics: {}; events: {}",
                        fmt::join(doctor, ", "), fmt::join(status, ", "), fmt::join(metrics, ", "),
                        fmt::join(events, ", ")));
    const bool healthy = answer.health() == api::HEALTH_HEALTHY;
    Require(healthy == doctor.empty() && healthy == healthy_in_metrics,
            "the views disagree on the health");
  }

  MonitoredRack rack_;
  std::set<size_t> bad_;  // The cables that have lost frames despite carrier.
  std::vector<std::function<void()>> repairs_;
};

TEST(Findings, StatusTheDoctorTheMetricsAndTheEventsAgreeOnRandomFaults) {
  const auto number = [](const char* name, int fallback) {
    const char* text = std::getenv(name);
    return text ? std::atoi(text) : fallback;
  };
  const int last = number("UALINK_SEED", number("UALINK_SEEDS", kDefaultSeeds));
  for (int seed = number("UALINK_SEED", 1); seed <= last; ++seed) {
    EXPECT_NO_THROW(RandomFaults(seed).Run()) << "UALINK_SEED=" << seed;
  }
}

}  // namespace
}  // namespace ualink::doctor

// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "daemon/manager/api/events.h"
#include "daemon/manager/history/link_queries.h"
#include "daemon/manager/store/event_archive.h"
#include "daemon/manager/store/sqlite_store.h"

namespace ualink::history {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using ::testing::ElementsAre;

constexpr Time kStart = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

class HistoryTest : public ::testing::Test {
 protected:
  ~HistoryTest() override { std::filesystem::remove_all(directory_); }

  // The snapshot's only event is the latest, and all before it are archived.
  void Happen(EventKind kind, Time time, std::string text = "") {
    if (!snapshot_.events.empty()) {
      const auto event = snapshot_.events.back().second;
      unwritten_.push_back({ClassOf(event->kind), event});
      snapshot_.events.erase(event->revision);
    }
    last_ = last_.Next();
    snapshot_.events[last_] = std::make_shared<const Event>(
        Event{.kind = kind, .text = std::move(text), .revision = last_, .time = time});
    if (unwritten_.size() == 96) archive_.Add(std::exchange(unwritten_, {}), time, batch_);
  }

  void Flush(Time now) {
    archive_.Add(std::exchange(unwritten_, {}), now, batch_);
    ASSERT_TRUE(store_->Commit(std::exchange(batch_, {})).ok());
    ASSERT_TRUE(store_->Commit(ExpiredSegments(*store_, now).value()).ok());
  }

  size_t Count(EventKind kind, const EventRange& range = {}) const {
    size_t count = 0;
    EventRevision previous;
    const auto visit = [&](const Event& event) {
      EXPECT_TRUE(std::exchange(previous, event.revision) < event.revision);
      count += event.kind == kind ? 1 : 0;
      return true;
    };
    EXPECT_TRUE(ForEachEvent(*store_, snapshot_.events, range, visit).ok());
    return count;
  }

  absl::StatusOr<api::WatchResponse> WatchFrom(uint64_t since) const {
    api::WatchRequest cursor;
    cursor.set_since(since);
    return ReadEvents(snapshot_, *store_, cursor);
  }

  const std::filesystem::path directory_ =
      std::filesystem::temp_directory_path() / fmt::format("history_test.{}", getpid());
  const std::unique_ptr<Store> store_ = OpenSqliteStore(directory_).value();
  ArchiveWriter archive_{/*rationed=*/false};
  Snapshot snapshot_;
  EventRevision last_;
  std::vector<ArchivedEvent> unwritten_;
  Store::Batch batch_;
};

TEST_F(HistoryTest, JobsPushOutOnlyJobs) {
  Happen(EventKind::kLinksDown, kStart);
  Happen(EventKind::kVpodHealth, kStart);
  for (int job = 0; job < 26'000; ++job) Happen(EventKind::kVpodCreated, kStart + job * 1s);
  Flush(kStart + days(89));
  EXPECT_EQ(Count(EventKind::kLinksDown), 1);
  EXPECT_EQ(Count(EventKind::kVpodHealth), 1);
  const size_t jobs = Count(EventKind::kVpodCreated);
  EXPECT_GE(jobs, 25'000);
  EXPECT_LE(jobs, 25'100);
  EXPECT_EQ(Count(EventKind::kVpodCreated, {.start = kStart + 2000s, .end = kStart + 2500s}), 500);

  // A watch resumes from the archive, but never across what has expired.
  EXPECT_EQ(WatchFrom(2000)->events(0).revision(), 2001);
  EXPECT_EQ(ReasonOf(WatchFrom(1).status()), Reason::kRevisionExpired);

  Flush(kStart + days(91));
  EXPECT_EQ(Count(EventKind::kLinksDown) + Count(EventKind::kVpodHealth), 0);
  EXPECT_EQ(Count(EventKind::kVpodCreated), jobs);
}

TEST_F(HistoryTest, AStormOfFaultsStaysWithinItsSize) {
  for (int i = 0; i < 200; ++i) Happen(EventKind::kLinksDown, kStart, std::string(128 << 10, 'x'));
  Flush(kStart);
  EXPECT_EQ(Count(EventKind::kLinksDown), 128);
}

TEST_F(HistoryTest, ARationedArchiveWritesOnlySoMuchADay) {
  std::minstd_rand random(1);
  auto event = std::make_shared<Event>(Event{.text = std::string(128 << 10, ' ')});
  for (char& letter : event->text) letter = static_cast<char>(' ' + random() % 95);
  ArchiveWriter archive(/*rationed=*/true);
  const auto written = [&](EventClass event_class, Time now) {
    Store::Batch batch;
    archive.Add({{{event_class, event}}}, now, batch);
    return batch.empty() ? 0 : batch.begin()->second->size();
  };
  size_t bytes = 0;
  for (int i = 0; i < 50; ++i) bytes += written(EventClass::kFaults, kStart + i * 1min);
  EXPECT_GT(bytes, 3 << 20);
  EXPECT_LE(bytes, 4 << 20);
  EXPECT_GT(written(EventClass::kJobs, kStart + 23h), 0);
  EXPECT_GT(written(EventClass::kFaults, kStart + 24h), 0);
}

TEST_F(HistoryTest, ADamagedSegmentHidesNoOther) {
  for (int i = 0; i <= 3 * 96; ++i) Happen(EventKind::kLinksDown, kStart);
  std::string& second = *std::next(batch_.begin())->second;
  second[second.size() / 2] ^= 1;
  Flush(kStart);
  EXPECT_EQ(Count(EventKind::kLinksDown), 2 * 96 + 1);
}

class LinkHoursTest : public HistoryTest {
 protected:
  LinkHoursTest() {
    snapshot_.nodes[NodeSlot()] = std::make_shared<const NodeView>();
    for (uint16_t id = 0; id < 8; ++id) {
      snapshot_.accelerators[AcceleratorId(id)] = std::make_shared<const AcceleratorView>(
          AcceleratorView{.id = AcceleratorId(id), .links = std::vector<LinkView>(200)});
    }
  }

  void Record(LinkHours& hours, Time time, const std::map<PartId, LinkErrors>& errors) {
    hours.Add(std::chrono::floor<std::chrono::hours>(time), snapshot_, errors);
    ASSERT_TRUE(hours.Save([&](const auto& batch) { return store_->Commit(batch); }).ok());
  }

  v1::ListWorstLinksResponse Worst(Time now) const {
    return ListWorstLinks(snapshot_, hours_, now, {}).value();
  }

  static PartId Link(int id, size_t port = 0) {
    return PartId::Link(AcceleratorId(static_cast<uint16_t>(id)), port);
  }

  LinkHours hours_{*store_};
};

TEST_F(LinkHoursTest, ALinkThatGetsWorseRanksAboveOneThatWasRepaired) {
  for (int day = 0; day < 7; ++day) {
    std::map<PartId, LinkErrors> errors = {{Link(2), {.lost_probes = 3}}};
    if (day < 2) errors[Link(0)].damaged = 1'000'000;
    if (day > 3) errors[Link(1)].damaged = 10U << day;
    Record(hours_, kStart + days(day) + 20h, errors);
  }
  const v1::ListWorstLinksResponse worst = Worst(kStart + days(7));
  ASSERT_EQ(worst.links_size(), 3);
  EXPECT_EQ(worst.links(0).name(), "1/0");
  EXPECT_EQ(worst.links(0).direction(), v1::DIRECTION_RISING);
  EXPECT_EQ(worst.links(0).damaged_frames(), 160 + 320 + 640);
  EXPECT_THAT(worst.links(0).trend(), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 5, 5));
  EXPECT_EQ(worst.links(2).name(), "0/0");
  EXPECT_EQ(worst.links(2).direction(), v1::DIRECTION_FALLING);

  Flush(kStart + days(33));
  const v1::LinkHistory kept = GetLinkHistory(snapshot_, hours_, kStart + days(7), {}).value();
  EXPECT_EQ(kept.hours_size(), 0);
  EXPECT_EQ(Worst(kStart + days(7)).links_size(), 2);
}

TEST_F(LinkHoursTest, TheNextLeaderAddsToTheSameHour) {
  LinkHours earlier(*store_);
  Record(earlier, kStart, {{Link(0), {.damaged = 2}}});
  hours_.Add(std::chrono::floor<std::chrono::hours>(kStart), snapshot_,
             {{Link(0), {.damaged = 3}}});
  EXPECT_EQ(Worst(kStart + 1min).links(0).damaged_frames(), 5);
  Record(hours_, kStart, {});
  EXPECT_EQ(Worst(kStart + 1min).links(0).damaged_frames(), 5);
}

TEST_F(LinkHoursTest, AnOpenFindingCountsOnceInEachHour) {
  snapshot_.findings["key"] = std::make_shared<const FindingRecord>(
      FindingRecord{.kind = "frame_loss", .parts = {{"link", "0/0"}}, .links = {Link(0)}});
  Record(hours_, kStart, {});
  hours_.Add(std::chrono::floor<std::chrono::hours>(kStart), snapshot_, {});
  EXPECT_FALSE(hours_.unsaved_hour());
  Record(hours_, kStart + 1h, {});
  const v1::LinkHistory story = GetLinkHistory(snapshot_, hours_, kStart + 2h, {}).value();
  EXPECT_EQ(story.hours_size(), 2);
  EXPECT_THAT(story.summary().findings(), ElementsAre("frame_loss"));
}

TEST_F(LinkHoursTest, AnHourKeepsItsWorstReadingsAndARisingErrorRateRanks) {
  const auto record = [&](Time time, const LinkSignal& signal) {
    Record(hours_, time,
           {{Link(0), {.signal = signal}}, {Link(1), {.signal = {.pre_fec_ber = 1e-6}}}});
  };
  record(kStart, {{10, 0}, 1e-6, 50, -3, {"OLD"}});
  record(kStart + 5h, {{20, 0}, 1e-4, 45, -7, {"OLD"}});
  record(kStart + 5h, {{30, 1}, 1e-5, 55, -5, {"NEW"}});
  const v1::LinkHistory story = GetLinkHistory(snapshot_, hours_, kStart + 6h, {}).value();
  EXPECT_EQ(story.hours(1).signal().ShortDebugString(),
            "corrected_blocks: 50 uncorrectable_blocks: 1 pre_fec_ber: 0.0001 temperature_c: 55 "
            "rx_power_dbm: -7 serials: \"OLD\" serials: \"NEW\"");
  EXPECT_EQ(story.summary().signal().corrected_blocks(), 60);
  const v1::ListWorstLinksResponse worst = Worst(kStart + 6h);
  ASSERT_EQ(worst.links_size(), 2);
  EXPECT_EQ(worst.links(0).name(), "0/0");
  EXPECT_FALSE(worst.links(1).signal().has_temperature_c());
}

TEST_F(LinkHoursTest, AFullHourKeepsItsWorst) {
  std::map<PartId, LinkErrors> errors;
  for (int i = 0; i < 1600; ++i) errors[Link(i / 200, i % 200)].lost_probes = 1 + i;
  Record(hours_, kStart, errors);
  const v1::ListWorstLinksResponse worst = Worst(kStart + 1h);
  EXPECT_EQ(worst.links(0).name(), "7/199");
  EXPECT_EQ(worst.links_size() + worst.omitted(), LinkHours::kMaxLinksInHour);
}

}  // namespace
}  // namespace ualink::history

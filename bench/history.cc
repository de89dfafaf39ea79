// SPDX-License-Identifier: Apache-2.0
// Usage: bench_fill_history STATE_DIR
//
// Fills the state of a stopped manager with 90 days of made-up history, up to every limit.
#include <random>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/domain/id_list.h"
#include "daemon/fabric/model/model.h"
#include "daemon/manager/history/link_hours.h"
#include "daemon/manager/store/event_archive.h"
#include "daemon/manager/store/records.h"
#include "daemon/manager/store/sqlite_store.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr size_t kEventsInBatch = 96;
constexpr int kNodesInJob = 8;

class Filler {
 public:
  Filler(const Intent& intent, Time now) : intent_(intent), now_(now) {}

  // Each job sees a few faults, so that those fill their series too.
  void AddEvents(Store::Batch& batch) {
    const size_t jobs = kEventSeries[static_cast<size_t>(EventClass::kJobs)].max_jobs + 2000;
    const Duration span = std::chrono::days(89);
    for (size_t job = 0; job < jobs; ++job) {
      time_ = now_ - span + span * static_cast<int64_t>(job) / static_cast<int64_t>(jobs);
      AddJob(job);
    }
    const size_t old = events_.size() - kKeptEvents;
    ArchiveWriter archive(/*rationed=*/false);
    for (size_t i = 0; i < old; i += kEventsInBatch) {
      archive.Add(std::span(events_).subspan(i, std::min(kEventsInBatch, old - i)), now_, batch);
    }
    IntentChange latest;
    for (const auto& [revision, event] : intent_.events) latest.events[revision] = std::nullopt;
    for (const ArchivedEvent& one : std::span(events_).subspan(old)) {
      latest.events[one.event->revision] = *one.event;
    }
    batch.merge(EncodeChange(latest));
  }

  absl::Status AddLinkHours(Store& store) {
    history::LinkHours hours(store);
    for (Time time = now_ - kLinkSeries.max_age + 1h; time < now_; time += 1h) {
      std::map<PartId, LinkErrors> errors;
      while (errors.size() < history::LinkHours::kMaxLinksInHour) {
        const AcceleratorRecord& accelerator = Any(AnyNode().accelerators);
        errors[PartId::Link(accelerator.id, random_() % accelerator.ports.size())] = {
            random_() % 1000, 1 + random_() % 50};
      }
      hours.Add(std::chrono::floor<std::chrono::hours>(time), {}, errors);
      RETURN_IF_ERROR(hours.Save([&](const auto& batch) { return store.Commit(batch); }).status());
    }
    return absl::OkStatus();
  }

 private:
  template <typename Items>
  const Items::value_type& Any(const Items& items) {
    return *std::next(items.begin(), static_cast<ptrdiff_t>(random_() % items.size()));
  }
  const NodeRecord& AnyNode() { return Any(intent_.nodes).second; }

  void AddJob(size_t job) {
    const std::string name = fmt::format("slurm-{}", job);
    IdSet ids;
    for (int i = 0; i < kNodesInJob; ++i) {
      for (const AcceleratorRecord& one : AnyNode().accelerators) ids.insert(one.id);
    }
    const std::vector<AcceleratorId> members(ids.begin(), ids.end());
    const auto add = [&](Event event, const std::string& text) {
      event.text = text;
      event.vpods = {name};
      event.vpod_details = {
          {"acme",
           {{"job", std::to_string(job)}, {"user", fmt::format("user{}", job % 50)}},
           event.kind == EventKind::kVpodCreated ? members : decltype(members)()}};
      event.revision = EventRevision(events_.size() + 1);
      event.time = time_;
      events_.push_back({ClassOf(event.kind), std::make_shared<const Event>(std::move(event))});
    };
    const auto change = [&](EventKind kind, const char* verb) {
      add({.kind = kind,
           .accelerators = members,
           .origin = {fmt::format("slurm (uid 64030, pid {}, \"ualctl\")", random_() % 4'000'000),
                      fmt::format("ualctl-{:08x}{:08x}{:08x}", random_(), random_(), random_())}},
          fmt::format("vpod {} is to be {}: accelerators {}", name, verb, FormatIds(members)));
    };
    change(EventKind::kVpodCreated, "created");
    add({.kind = EventKind::kVpodReady, .health = VpodHealth::kHealthy, .bandwidth = {1, 1}},
        fmt::format("vpod {} is ready and healthy", name));
    for (int fault = 0; fault < 4; ++fault) {
      const NodeRecord& node = AnyNode();
      const AcceleratorId id = node.accelerators[0].id;
      const std::string link =
          fmt::format("{}/{}", id, random_() % node.accelerators[0].ports.size());
      add({.kind = EventKind::kLinksFlapped,
           .bad = true,
           .accelerators = {id},
           .nodes = {node.name},
           .switches = {Any(intent_.switches).second.name},
           .links = {link}},
          fmt::format("link {} lost carrier and regained it", link));
      add({.kind = EventKind::kVpodHealth,
           .bad = true,
           .health = VpodHealth::kDegraded,
           .bandwidth = {71, 72}},
          fmt::format("vpod {} is degraded to 71/72 of its bandwidth: link {} is down", name,
                      link));
    }
    change(EventKind::kVpodDeleted, "deleted");
    add({.kind = EventKind::kVpodGone}, fmt::format("vpod {} is gone", name));
  }

  const Intent& intent_;
  const Time now_;
  Time time_;
  std::mt19937 random_{1};
  std::vector<ArchivedEvent> events_;
};

absl::Status Fill(const std::string& directory) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenSqliteStore(directory));
  ASSIGN_OR_RETURN(const std::optional<Intent> intent, LoadIntent(*store));
  if (!intent || intent->nodes.empty()) return absl::NotFoundError(directory + " has no rack");
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  Filler filler(*intent, now);
  Store::Batch batch;
  filler.AddEvents(batch);
  RETURN_IF_ERROR(store->Commit(batch));
  RETURN_IF_ERROR(filler.AddLinkHours(*store));
  ASSIGN_OR_RETURN(const Store::Batch expired, ExpiredSegments(*store, now));
  return store->Commit(expired);
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) {
  return ualink::ExitStatus(argc == 2 ? ualink::Fill(argv[1])
                                      : absl::InvalidArgumentError("give one state directory"));
}

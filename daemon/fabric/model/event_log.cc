// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/event_log.h"

namespace ualink {
namespace {

// Events are archived in batches, which compress well. One batch and the change that it comes with
// fit one transaction of etcd.
constexpr size_t kEventsInBatch = 96;
constexpr size_t kBytesInBatch = 1 << 20;
// Events with many labels fill the log before kKeptEvents do.
constexpr size_t kKeptEventBytes = 16 << 20;
// The vPods of one event share this evenly. The labels of one that has more are left out.
constexpr size_t kMaxLabelBytesInEvent = 512 << 10;

// These two estimate memory.
size_t BytesOf(const Labels& labels) {
  constexpr size_t kBytesOfEntry = 96;
  size_t bytes = 0;
  for (const auto& [key, value] : labels) bytes += kBytesOfEntry + key.size() + value.size();
  return bytes;
}

size_t BytesOf(const Event& event) {
  size_t bytes = sizeof event + event.text.size() + event.origin.caller.size() +
                 event.origin.request_id.size() + event.accelerators.size() * sizeof(AcceleratorId);
  for (const auto* names : {&event.vpods, &event.nodes, &event.switches, &event.links}) {
    bytes += names->size() * sizeof(std::string);
  }
  for (const EventVpod& vpod : event.vpod_details) {
    bytes += sizeof vpod + BytesOf(vpod.labels) + vpod.members.size() * sizeof(AcceleratorId);
  }
  return bytes;
}

// A retired vPod shares its name with any later one.
const VpodRecord* FindVpodRecord(const Model& model, const IntentChange& change,
                                 const std::string& name) {
  for (const auto& [id, record] : change.vpods) {
    if (record && record->name == name && record->phase != VpodPhase::kRetired) return &*record;
  }
  if (const Vpod* vpod = model.FindVpod(name)) return &*vpod->record;
  for (auto at = model.vpods.rbegin(); at != model.vpods.rend(); ++at) {
    if (at->second.record->name == name) return &*at->second.record;
  }
  return nullptr;
}

void ArchiveOldest(const Model& model, size_t count, size_t bytes, IntentChange& change) {
  std::map<std::string, Time> living;
  for (const auto& [id, vpod] : model.vpods) {
    if (vpod.live()) living[vpod.record->name] = vpod.record->created;
  }
  for (const auto& [revision, event] : model.events.stored) {
    if (count <= kKeptEvents && bytes <= kKeptEventBytes) break;
    --count;
    bytes -= BytesOf(*event);
    change.events.try_emplace(revision);
    change.archived.push_back(Archive(event, living));
  }
}

}  // namespace

void AddVpodDetails(const Model& model, const IntentChange& change, Event& event) {
  event.vpod_details.clear();
  for (const std::string& name : event.vpods) {
    EventVpod& details = event.vpod_details.emplace_back();
    const VpodRecord* record = FindVpodRecord(model, change, name);
    if (!record) continue;
    details.tenant = record->tenant;
    if (BytesOf(record->labels) * event.vpods.size() <= kMaxLabelBytesInEvent) {
      details.labels = record->labels;
    }
    if (SetsMembers(event.kind)) {
      details.members.assign(record->members.begin(), record->members.end());
    }
  }
}

void AddEvents(const Model& model, const std::vector<Event>& more, IntentChange& change) {
  const EventLog& log = model.events;
  EventRevision last = log.stored.empty() ? EventRevision() : log.stored.back().first;
  size_t count = log.stored.size();
  size_t bytes = log.bytes;
  for (const std::vector<Event>* events : {&log.unsaved, &more}) {
    for (Event event : *events) {
      ++count;
      bytes += BytesOf(event);
      last = event.revision = last.Next();
      change.events[last] = std::move(event);
    }
  }
  const bool full =
      count >= kKeptEvents + kEventsInBatch || bytes >= kKeptEventBytes + kBytesInBatch;
  // Only beside a new event, so that the log is never empty.
  if (full && count > log.stored.size()) ArchiveOldest(model, count, bytes, change);
}

void PutEvent(EventLog& log, EventRevision revision, std::optional<Event> event) {
  if (log.stored.contains(revision)) log.bytes -= BytesOf(*log.stored.at(revision));
  if (!event) return log.stored.erase(revision);
  log.bytes += BytesOf(*event);
  log.stored[revision] = std::make_shared<const Event>(*std::move(event));
}

ArchivedEvent Archive(std::shared_ptr<const Event> event,
                      const std::map<std::string, Time>& living) {
  EventClass event_class = ClassOf(event->kind);
  if (event_class == EventClass::kJobs && !event->vpods.empty()) {
    const auto vpod = living.find(event->vpods[0]);
    if (vpod != living.end() && vpod->second <= event->time) event_class = EventClass::kLongJobs;
  }
  return {event_class, std::move(event)};
}

}  // namespace ualink

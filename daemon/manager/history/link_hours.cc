// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/history/link_hours.h"

#include <algorithm>
#include <cmath>

#include "common/base/status_macros.h"
#include "common/domain/counter_fields.h"

namespace ualink::history {
namespace {

uint64_t NumberOf(Hour hour) { return std::max<int64_t>(0, hour.time_since_epoch().count()); }

void AddKind(const std::string& kind, StoredLink& link) {
  if (std::ranges::count(link.findings(), kind) == 0) link.add_findings(kind);
}

// Visits nothing of a segment that is damaged.
absl::Status ForEachStored(const Store& store, Hour first, Hour last,
                           absl::FunctionRef<void(Hour, const StoredHour&)> visit) {
  StoredHour stored;
  for (SegmentReader reader(store, kLinkSeries, NumberOf(first));;) {
    ASSIGN_OR_RETURN(const bool more, reader.Next());
    if (!more) return absl::OkStatus();
    const Hour hour =
        std::chrono::floor<std::chrono::hours>(Time(Duration(reader.segment().earliest_ms())));
    if (hour > last) return absl::OkStatus();
    const std::optional<std::string> body = Decompress(reader.segment());
    if (hour >= first && body && stored.ParseFromString(*body)) visit(hour, stored);
  }
}

}  // namespace

void Merge(const StoredLink& more, StoredLink& link) {
  link.set_damaged(SaturatingAdd(link.damaged(), more.damaged()));
  link.set_lost_probes(SaturatingAdd(link.lost_probes(), more.lost_probes()));
  link.set_flaps(SaturatingAdd(link.flaps(), more.flaps()));
  for (const std::string& kind : more.findings()) AddKind(kind, link);
  link.set_blamed(link.blamed() || more.blamed());
}

double Badness(const StoredLink& link) {
  const double errors =
      static_cast<double>(link.damaged()) + static_cast<double>(link.lost_probes());
  const double findings = link.blamed() ? 16 : link.findings().empty() ? 0 : 2;
  return std::log2(1 + errors) + 4 * std::log2(1.0 + link.flaps()) + findings;
}

void LinkHours::Add(Hour now, const Snapshot& snapshot,
                    const std::map<PartId, LinkErrors>& errors) {
  const std::lock_guard lock(mutex_);
  if (unsaved_.empty() && std::exchange(hour_, now) != now) counted_findings_.clear();
  for (const auto& [id, counts] : errors) {
    StoredLink more;
    more.set_damaged(counts.damaged);
    more.set_lost_probes(counts.lost_probes);
    Merge(more, unsaved_[id]);
  }
  AddFlaps(snapshot);
  AddFindings(snapshot);
}

void LinkHours::AddFlaps(const Snapshot& snapshot) {
  std::erase_if(counted_flaps_,
                [&](const auto& entry) { return !snapshot.accelerators.contains(entry.first); });
  for (const auto& [id, view] : snapshot.accelerators) {
    CountedFlaps& counted = counted_flaps_[id];
    if (std::exchange(counted.view, view).lock() == view) continue;
    counted.by_port.resize(view->links.size());
    for (size_t port = 0; port < view->links.size(); ++port) {
      const uint32_t total = view->links[port].carrier_losses;
      const uint32_t before = std::exchange(counted.by_port[port], total);
      // The count begins again when the state is replaced.
      const uint32_t flaps = total >= before ? total - before : total;
      if (flaps == 0) continue;
      StoredLink& link = unsaved_[PartId::Link(id, port)];
      link.set_flaps(SaturatingAdd(link.flaps(), flaps));
    }
  }
}

void LinkHours::AddFindings(const Snapshot& snapshot) {
  for (const auto& [key, finding] : snapshot.findings) {
    const bool blames_links = std::ranges::all_of(finding->parts, [](const FindingPart& part) {
      return part.kind == "link" || part.kind == "station";
    });
    // A finding about a device, such as its firmware, says nothing of its links.
    if (!blames_links && finding->fault == LinkFault::kNone) continue;
    if (std::exchange(counted_findings_[key], finding->links) == finding->links) continue;
    for (const PartId id : finding->links) {
      AddKind(finding->kind, unsaved_[id]);
      if (blames_links) unsaved_[id].set_blamed(true);
    }
  }
}

std::optional<Hour> LinkHours::unsaved_hour() const {
  const std::lock_guard lock(mutex_);
  return unsaved_.empty() ? std::nullopt : std::optional(hour_);
}

// The stored part is read each time, since it may be an earlier leader's, or from a backup.
absl::StatusOr<StoredHour> LinkHours::WithUnsaved() const {
  std::map<PartId, StoredLink> links = unsaved_;
  RETURN_IF_ERROR(ForEachStored(store_, hour_, hour_, [&](Hour, const StoredHour& stored) {
    for (const StoredLink& link : stored.links()) Merge(link, links[IdOf(link)]);
  }));
  std::vector<std::pair<double, PartId>> worst;
  worst.reserve(links.size());
  for (const auto& [id, link] : links) worst.emplace_back(-Badness(link), id);
  std::ranges::sort(worst);
  worst.resize(std::min(worst.size(), kMaxLinksInHour));
  StoredHour whole;
  for (const auto& [rank, id] : worst) {
    StoredLink& link = *whole.add_links() = std::move(links.at(id));
    link.set_accelerator(id.major);
    link.set_port(id.minor);
  }
  return whole;
}

absl::StatusOr<size_t> LinkHours::Save(Write write) {
  const std::lock_guard lock(mutex_);
  if (unsaved_.empty()) return 0;
  ASSIGN_OR_RETURN(const StoredHour whole, WithUnsaved());
  const std::string value =
      Compress(whole.SerializeAsString(), hour_, hour_ + std::chrono::hours(1)).SerializeAsString();
  RETURN_IF_ERROR(write({{kLinkSeries.Key(NumberOf(hour_)), value}}));
  unsaved_.clear();
  return value.size();
}

absl::Status LinkHours::ForEach(Hour first, Hour last,
                                absl::FunctionRef<void(Hour, const StoredHour&)> visit) const {
  const std::lock_guard lock(mutex_);
  if (unsaved_.empty() || hour_ < first || hour_ > last) {
    return ForEachStored(store_, first, last, visit);
  }
  constexpr std::chrono::hours kOne(1);
  RETURN_IF_ERROR(ForEachStored(store_, first, hour_ - kOne, visit));
  ASSIGN_OR_RETURN(const StoredHour whole, WithUnsaved());
  visit(hour_, whole);
  return ForEachStored(store_, hour_ + kOne, last, visit);
}

}  // namespace ualink::history

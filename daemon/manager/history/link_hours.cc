// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/history/link_hours.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/status_macros.h"
#include "common/domain/counter_fields.h"

namespace ualink::history {
namespace {

uint64_t NumberOf(Hour hour) { return std::max<int64_t>(0, hour.time_since_epoch().count()); }

void AddKind(const std::string& kind, StoredLink& link) {
  if (std::ranges::count(link.findings(), kind) == 0) link.add_findings(kind);
}

void AddSerial(const std::string& serial, StoredLink& link) {
  constexpr int kMaxSerials = 8;
  if (std::ranges::count(link.serials(), serial) > 0) return;
  if (link.serials_size() == kMaxSerials) link.mutable_serials()->erase(link.serials().begin());
  link.add_serials(serial);
}

StoredLink ToStored(const LinkErrors& errors) {
  StoredLink link;
  link.set_damaged(errors.damaged);
  link.set_lost_probes(errors.lost_probes);
  const LinkSignal& signal = errors.signal;
  link.set_corrected_blocks(signal.added.corrected_blocks);
  link.set_uncorrectable_blocks(signal.added.uncorrectable_blocks);
  if (signal.pre_fec_ber) link.set_pre_fec_ber(*signal.pre_fec_ber);
  if (signal.temperature_c) link.set_temperature_c(*signal.temperature_c);
  if (signal.rx_power_dbm) link.set_rx_power_dbm(*signal.rx_power_dbm);
  link.mutable_serials()->Add(signal.serials.begin(), signal.serials.end());
  return link;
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
  link.set_corrected_blocks(SaturatingAdd(link.corrected_blocks(), more.corrected_blocks()));
  link.set_uncorrectable_blocks(
      SaturatingAdd(link.uncorrectable_blocks(), more.uncorrectable_blocks()));
  if (more.pre_fec_ber() > link.pre_fec_ber()) link.set_pre_fec_ber(more.pre_fec_ber());
  if (more.has_temperature_c() &&
      (!link.has_temperature_c() || more.temperature_c() > link.temperature_c()))
    link.set_temperature_c(more.temperature_c());
  if (more.has_rx_power_dbm() &&
      (!link.has_rx_power_dbm() || more.rx_power_dbm() < link.rx_power_dbm()))
    link.set_rx_power_dbm(more.rx_power_dbm());
  for (const std::string& serial : more.serials()) AddSerial(serial, link);
}

double Badness(const StoredLink& link) {
  const double errors = static_cast<double>(link.damaged()) +
                        static_cast<double>(link.lost_probes()) +
                        static_cast<double>(link.uncorrectable_blocks());
  const double rate = std::max(1.0, link.pre_fec_ber() / ErrorTrend::kLeastOfConcern);
  const double findings = link.blamed() ? 16 : link.findings().empty() ? 0 : 2;
  return std::log2(1 + errors) + 4 * std::log2(1.0 + link.flaps()) + std::log2(rate) + findings;
}

void LinkHours::Add(Hour now, const Snapshot& snapshot,
                    const std::map<PartId, LinkErrors>& errors) {
  const std::lock_guard lock(mutex_);
  if (unsaved_.empty() && std::exchange(hour_, now) != now) counted_findings_.clear();
  for (const auto& [id, counts] : errors) Merge(ToStored(counts), unsaved_[id]);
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
  std::map<PartId, StoredLink> links;
  RETURN_IF_ERROR(ForEachStored(store_, hour_, hour_, [&](Hour, const StoredHour& stored) {
    for (const StoredLink& link : stored.links()) Merge(link, links[IdOf(link)]);
  }));
  for (const auto& [id, link] : unsaved_) Merge(link, links[id]);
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
    if (std::cmp_less_equal(whole.links_size(), kMaxSignalsInHour)) continue;
    link.clear_corrected_blocks();
    link.clear_temperature_c();
    link.clear_rx_power_dbm();
    link.clear_serials();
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

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/history/vpod_report.h"

#include <algorithm>
#include <deque>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "daemon/manager/api/event_filter.h"

namespace ualink::history {
namespace {

constexpr size_t kMaxItems = 1000;
constexpr size_t kMaxListBytes = 1 << 20;

// A list of messages that drops its oldest when it is full.
template <typename Message>
class LatestItems {
 public:
  void Add(Message item) {
    bytes_ += items_.emplace_back(std::move(item)).ByteSizeLong();
    for (; items_.size() > kMaxItems || bytes_ > kMaxListBytes; ++omitted_) {
      bytes_ -= items_.front().ByteSizeLong();
      items_.pop_front();
    }
  }

  // Gives how many were dropped.
  uint32_t MoveTo(google::protobuf::RepeatedPtrField<Message>& out) {
    for (Message& item : items_) *out.Add() = std::move(item);
    return omitted_;
  }

 private:
  std::deque<Message> items_;
  size_t bytes_ = 0;
  uint32_t omitted_ = 0;
};

// One vPod, from its first event to its last.
class Life {
 public:
  bool ended() const { return ended_; }

  // `index` is the vPod's among those that the event names.
  void Add(const Event& event, size_t index, const std::string& tenant) {
    if (!event.vpod_details.empty()) details_ = event.vpod_details[index];
    if (event.kind == EventKind::kVpodCreated) created_ = event.time;
    const bool reset = event.kind == EventKind::kStateReset;
    if (event.kind == EventKind::kVpodDeleted || reset) {
      deleted_ = event.time;
    } else if (SetsMembers(event.kind)) {
      SetMembers(event.time, event.vpod_details.empty() ? Toggled(event) : details_.members);
    }
    ended_ = event.kind == EventKind::kVpodGone || reset;

    // Each start of the manager says again that a vPod is healthy.
    bool is_news = event.bad || ClassOf(event.kind) == EventClass::kFaults ||
                   event.kind == EventKind::kVpodAboveFloor;
    if (event.health) {
      is_news |= std::exchange(health_, *event.health) != *event.health;
      if (health_ != VpodHealth::kUnknown) SeeBandwidth(event.time, event.bandwidth);
    }
    if (is_news) faults_.Add(DescribeEventFor(tenant, event));
  }

  // The present state makes up for events that are no longer kept.
  void Add(const VpodView& view, Time now) {
    details_.tenant = view.record.tenant;
    details_.labels = view.record.labels;
    if (!created_) created_ = view.record.created;
    if (view.record.live()) {
      SetMembers(now, {view.record.members.begin(), view.record.members.end()});
    }
    if (view.state == VpodState::kReady && view.health != VpodHealth::kUnknown) {
      SeeBandwidth(now, view.bandwidth);
    }
  }

  void MoveTo(v1::VpodReport& out) {
    out.set_tenant(details_.tenant);
    out.mutable_labels()->insert(details_.labels.begin(), details_.labels.end());
    if (created_) SetTime(*out.mutable_create_time(), *created_);
    if (deleted_) SetTime(*out.mutable_delete_time(), *deleted_);
    if (lowest_) {
      SetFraction(*out.mutable_lowest_bandwidth(), *lowest_);
      SetTime(*out.mutable_lowest_time(), lowest_time_);
    }
    out.set_omitted(memberships_.MoveTo(*out.mutable_members()) +
                    faults_.MoveTo(*out.mutable_faults()));
  }

 private:
  // An event from before format 5 has only the members that came or went.
  std::vector<AcceleratorId> Toggled(const Event& event) const {
    std::vector<AcceleratorId> members;
    if (!created_) return members;
    std::ranges::set_symmetric_difference(members_, event.accelerators,
                                          std::back_inserter(members));
    return members;
  }

  void SetMembers(Time time, std::vector<AcceleratorId> members) {
    if (members == members_) return;
    members_ = std::move(members);
    v1::Membership membership;
    SetTime(*membership.mutable_time(), time);
    for (const AcceleratorId id : members_) membership.add_accelerators(id.value());
    memberships_.Add(std::move(membership));
  }

  void SeeBandwidth(Time time, Fraction bandwidth) {
    if (lowest_ && !(bandwidth < *lowest_)) return;
    lowest_ = bandwidth;
    lowest_time_ = time;
  }

  EventVpod details_;
  std::optional<Time> created_;
  std::optional<Time> deleted_;
  bool ended_ = false;
  std::vector<AcceleratorId> members_;
  VpodHealth health_ = VpodHealth::kHealthy;
  std::optional<Fraction> lowest_;
  Time lowest_time_;
  LatestItems<v1::Membership> memberships_;
  LatestItems<api::Event> faults_;
};

}  // namespace

absl::StatusOr<v1::VpodReport> GetVpodReport(const Snapshot& snapshot, const Store& store, Time now,
                                             const v1::GetVpodReportRequest& request,
                                             const std::string& tenant) {
  Time end = kNever;
  if (request.has_end_time()) {
    ASSIGN_OR_RETURN(end, TimeOf("end_time", request.end_time()));
  }
  const std::string& name = request.name();
  v1::VpodReport out;
  std::optional<Life> life;
  bool is_latest = true;
  RETURN_IF_ERROR(ForEachEvent(store, snapshot.events, {.texts = {name}}, [&](const Event& event) {
    const auto named = std::ranges::find(event.vpods, name);
    if (named == event.vpods.end() || !MaySee(tenant, event)) return true;
    // A vPod that is adopted or only observed has no event of its creation.
    const bool begins =
        !life || event.kind == EventKind::kVpodCreated ||
        (life->ended() && (SetsMembers(event.kind) || event.kind == EventKind::kVpodReady));
    if (begins) {
      is_latest = event.time < end;
      if (!is_latest) return false;
      if (life) out.set_earlier_vpods(out.earlier_vpods() + 1);
      life.emplace();
    }
    if (!life->ended()) life->Add(event, named - event.vpods.begin(), tenant);
    return true;
  }));

  const auto living = snapshot.vpods.find(name);
  out.set_exists(is_latest && living != snapshot.vpods.end() &&
                 living->second->record.created < end &&
                 (tenant.empty() || living->second->record.tenant == tenant));
  if (out.exists()) {
    if (!life || life->ended()) life.emplace();
    life->Add(*living->second, now);
  }
  if (!life) {
    return Refuse(
        Reason::kNotFound,
        fmt::format("vpod {}: not found, and not in the history{}; see `ualctl event list`",
                    Quoted(name), request.has_end_time() ? " before that time" : ""));
  }
  out.set_name(name);
  life->MoveTo(out);
  return out;
}

}  // namespace ualink::history

// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/roll/drain.h"

#include <algorithm>
#include <random>

#include "absl/strings/strip.h"
#include "cli/ualctl/time_span.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

constexpr char kRequestPrefix[] = "roll-";

// A roll has no --force, so it must not pass on the manager's advice to use it.
absl::Status WithoutForceHint(const absl::Status& status) {
  absl::string_view message = status.message();
  for (const char* hint : {", or use --force", "; use --force if that is meant"}) {
    if (absl::ConsumeSuffix(&message, hint)) return {status.code(), message};
  }
  return status;
}

}  // namespace

const api::DrainedPart* RollDrain::Find(const api::Status& rack) {
  for (const api::DrainedPart& drain : rack.drains()) {
    if (RollProgress::FromReason(drain.reason())) return &drain;
  }
  return nullptr;
}

absl::Status RollDrain::CheckOwner(const api::Status& rack) {
  const auto drain = std::ranges::find_if(rack.drains(), [&](const api::DrainedPart& one) {
    return one.part().kind() == part_.kind() && one.part().name() == part_.name();
  });
  const bool drained = drain != rack.drains().end();
  if (drained && std::ranges::count(reasons_, drain->reason()) > 0) return absl::OkStatus();
  const bool was_owned = std::exchange(owned_, false);
  if (drained) {
    return absl::AbortedError(
        fmt::format("somebody else has drained it, with the reason {}, and it stays so",
                    Quoted(drain->reason())));
  }
  if (was_owned) return absl::AbortedError("it is no longer drained; see ualctl event list");
  if (const api::DrainedPart* other = Find(rack)) {
    return absl::AbortedError("another roll has drained " + other->part().name());
  }
  return absl::OkStatus();
}

template <typename Response, typename Request>
absl::Status RollDrain::Change(Request request, const std::string& id_prefix) {
  std::random_device random;
  *request.mutable_part() = part_;
  api::ChangeOptions& options = *request.mutable_options();
  options.set_request_id(
      fmt::format("{}{}-{:08x}{:08x}", kRequestPrefix, id_prefix, random(), random()));
  while (true) {
    api::Status rack;
    RETURN_IF_ERROR(client_.Call(api::GetStatusRequest(), rack));
    RETURN_IF_ERROR(CheckOwner(rack));
    options.clear_etags();
    options.add_etags(rack.etag());
    Response response;
    const absl::Status status = client_.Call(request, response);
    // Without a refusal, it may have been stored.
    if (ErrorReason(status).empty()) owned_ = true;
    if (ErrorReason(status) != "ERROR_REASON_ETAG_MISMATCH") return WithoutForceHint(status);
  }
}

absl::Status RollDrain::DryRun(const api::Part& part) {
  api::DrainRequest request;
  *request.mutable_part() = part;
  request.mutable_options()->set_validate_only(true);
  api::DrainResponse response;
  return WithoutForceHint(client_.Call(request, response));
}

absl::Status RollDrain::Take(const api::Part& part, const RollProgress& progress) {
  part_ = part;
  reasons_.clear();
  return Save(progress);
}

void RollDrain::Adopt(const api::DrainedPart& drain) {
  part_ = drain.part();
  reasons_ = {drain.reason()};
  owned_ = true;
}

absl::Status RollDrain::Save(const RollProgress& progress) {
  api::DrainRequest request;
  request.set_reason(reasons_.emplace_back(progress.ToReason()));
  RETURN_IF_ERROR(Change<api::DrainResponse>(request, progress.id));
  reasons_ = {request.reason()};
  return absl::OkStatus();
}

absl::Status RollDrain::Release(const std::string& unfinished) {
  RETURN_IF_ERROR(
      Change<api::UndrainResponse>(api::UndrainRequest(), unfinished.empty() ? "end" : unfinished));
  owned_ = false;
  return absl::OkStatus();
}

absl::StatusOr<std::string> RollDrain::LastReleased(const std::string& id) {
  api::ListEventsRequest request;
  request.set_kind(api::EVENT_KIND_PART_UNDRAINED);
  *request.mutable_start_time() = ToTimestamp(absl::Now() - absl::Hours(24));
  api::ListEventsResponse all;
  RETURN_IF_ERROR(client_.ListAll(request, all));
  std::string name;
  for (const api::Event& event : all.events()) {
    if (!event.request_id().starts_with(kRequestPrefix)) continue;
    name.clear();
    if (!event.request_id().starts_with(kRequestPrefix + id + "-")) continue;
    // A switch's event also names its tray.
    for (const auto* names : {&event.trays(), &event.switches(), &event.nodes()}) {
      if (!names->empty()) name = names->Get(0);
    }
  }
  return name;
}

}  // namespace ualink::ctl

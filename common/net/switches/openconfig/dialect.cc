// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/dialect.h"

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/openconfig/mirror.h"
#include "common/net/switches/openconfig/requests.h"

namespace ualink::openconfig {
namespace {

using Response = gnmi::SubscribeResponse;

// Far above any switch's counters, and a bound on one that never stops sending.
constexpr size_t kMaxUpdates = 1 << 20;

absl::Status AsBadReport(const absl::Status& problem) {
  if (problem.ok()) return problem;
  return absl::DataLossError(fmt::format("cannot use what the switch reports: {}", problem));
}

bool RefusesAPath(const absl::Status& status) {
  return absl::IsUnimplemented(status) || absl::IsNotFound(status) ||
         absl::IsInvalidArgument(status);
}

// What is not a counter of a known port, or is ill-formed, is skipped.
void CollectCounters(const gnmi::Notification& notification, switches::PortCounters& ports) {
  std::vector<oc::LeafValue> leaves;
  for (const gnmi::Update& update : notification.update()) {
    leaves.clear();
    const auto tops = oc::Locate(notification.prefix(), update.path());
    if (!tops.ok() || tops->size() != 1 ||
        !oc::DecodeValue(tops->front(), update.val(), oc::Unknown::kSkip, leaves).ok()) {
      continue;
    }
    for (const auto& [at, value] : leaves) {
      if (!value || !oc::IsCounter(at.node->leaf->field)) continue;
      const auto port = ports.find(std::string(at.keys[0]));
      if (port != ports.end()) port->second[at.node->leaf->field] = std::get<uint64_t>(*value);
    }
  }
}

class OpenConfig final : public switches::Dialect {
 public:
  OpenConfig(switches::Connection& connection, const gnmi::CapabilityResponse& capabilities)
      : connection_(connection), capabilities_(capabilities) {}

  Traits traits() const override { return {.skip_feature_probes = HasOwnModel(capabilities_)}; }

  absl::StatusOr<std::optional<Term>> ReadTerm() override {
    if (!HasOwnModel(capabilities_)) return std::nullopt;
    Mirror mirror;
    RETURN_IF_ERROR(ReadOnce(MakeTermQuery(capabilities_), [&](const auto& update) {
      return AsBadReport(mirror.Apply(update));
    }));
    ASSIGN_OR_RETURN(const SwitchReport report, mirror.TakeWhole());
    return report.term;
  }

  gnmi::SetRequest NoOpSet() const override { return {}; }

  // A target may refuse a whole subscription for one path that it lacks, without saying which. So
  // try again with fewer paths.
  absl::Status StreamReports(OnReport on_report) override {
    absl::Status ended;
    for (const SubscriptionScope scope :
         {SubscriptionScope::kEverything, SubscriptionScope::kNoExtras,
          SubscriptionScope::kNoAddresses}) {
      scope_ = scope;
      Mirror mirror;
      ended = connection_.Subscribe(
          MakeSubscription(capabilities_, scope), [&](const Response& response) {
            return AsBadReport(HandleResponse(response, mirror, on_report));
          });
      if (synchronized_ || !RefusesAPath(ended)) break;
    }
    return ended;
  }

  absl::Status Write(TableDelta delta, Forwarding forwarding, const Set& set) override {
    const bool is_static = forwarding == Forwarding::kStatic;
    if (is_static && scope_ == SubscriptionScope::kNoAddresses) {
      return absl::UnimplementedError("it has no MAC table");
    }
    return set([&](gnmi::SetRequest& request) {
      // Frees the delta before the wait, since every switch may have a large one.
      FillSet(capabilities_, instance_, std::exchange(delta, {}), /*stop_learning=*/is_static,
              request);
    });
  }

  absl::Status ReadCounters(switches::PortCounters& ports) override {
    size_t updates = 0;
    return ReadOnce(MakeCounterQuery(capabilities_), [&](const gnmi::Notification& update) {
      updates += 1 + static_cast<size_t>(update.update_size());
      if (updates > kMaxUpdates) return absl::ResourceExhaustedError("it sends too many values");
      CollectCounters(update, ports);
      return absl::OkStatus();
    });
  }

 private:
  absl::Status ReadOnce(const gnmi::SubscribeRequest& query,
                        const std::function<absl::Status(const gnmi::Notification&)>& take) {
    bool whole = false;
    const absl::Status ended = connection_.Subscribe(query, [&](const Response& response) {
      whole = response.sync_response();
      return whole ? absl::CancelledError() : take(response.update());
    });
    return whole ? absl::OkStatus() : ended;
  }

  absl::Status HandleResponse(const Response& response, Mirror& mirror, const OnReport& on_report) {
    RETURN_IF_ERROR(mirror.Apply(response.update()));
    if (synchronized_) {
      ASSIGN_OR_RETURN(std::optional<SwitchReport> changes, mirror.TakeChanges());
      if (changes) on_report(*std::move(changes));
    } else if (response.sync_response()) {
      synchronized_ = true;
      ASSIGN_OR_RETURN(SwitchReport whole, mirror.TakeWhole());
      instance_ = mirror.instance();
      on_report(std::move(whole));
    }
    return absl::OkStatus();
  }

  switches::Connection& connection_;
  const gnmi::CapabilityResponse capabilities_;
  // These no longer change after the whole report, so Write() reads them without a lock.
  bool synchronized_ = false;
  SubscriptionScope scope_ = SubscriptionScope::kEverything;
  std::string instance_;
};

}  // namespace

std::unique_ptr<switches::Dialect> MakeDialect(switches::Connection& connection,
                                               const gnmi::CapabilityResponse& capabilities) {
  return std::make_unique<OpenConfig>(connection, capabilities);
}

}  // namespace ualink::openconfig

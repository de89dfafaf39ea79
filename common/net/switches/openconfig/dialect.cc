// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/dialect.h"

#include <algorithm>
#include <mutex>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/gnmi/report_changes.h"
#include "common/net/switches/openconfig/health.h"
#include "common/net/switches/openconfig/requests.h"
#include "common/net/switches/openconfig/survey.h"
#include "common/net/switches/openconfig/writer.h"

namespace ualink::openconfig {
namespace {

using Response = gnmi::SubscribeResponse;

// Far above any switch's counters, and a bound on one that never stops sending.
constexpr size_t kMaxUpdates = 1 << 20;
// A sampled value that has not come again within so many intervals may be gone.
constexpr int kIntervalsToRepeat = 2;

absl::Status AsBadReport(const absl::Status& problem) {
  if (problem.ok()) return problem;
  return absl::DataLossError(fmt::format("cannot use what the switch reports: {}", problem));
}

oc::Path PathToAll(const oc::Node* node) {
  return oc::PathOf({node, oc::Keys::Any(node->key_count)});
}

void CollectCounters(const gnmi::Notification& notification, switches::PortCounters& ports) {
  for (const auto& [at, value] : oc::ReadableLeaves(notification)) {
    if (!oc::IsCounter(at.node->leaf->field)) continue;
    const auto port = ports.find(std::string(at.keys[0]));
    if (port != ports.end()) port->second[at.node->leaf->field] = std::get<uint64_t>(*value);
  }
}

class OpenConfig final : public switches::Dialect {
 public:
  OpenConfig(switches::Connection& connection, const gnmi::CapabilityResponse& capabilities,
             VlanId highest_vlan)
      : connection_(connection),
        capabilities_(capabilities),
        has_own_model_(HasOwnModel(capabilities)),
        support_(AssumeSupport(capabilities)),
        writer_(connection, capabilities_, support_, highest_vlan),
        once_(connection, EncodingsToTry(capabilities)) {}

  Traits traits() const override { return {.skip_feature_probes = has_own_model_}; }

  absl::StatusOr<std::optional<Term>> ReadTerm() override {
    if (!has_own_model_) return std::nullopt;
    Mirror mirror;
    const oc::Path path = PathToAll(oc::LeavesOf(oc::Field::kElectionIdHigh).back());
    RETURN_IF_ERROR(once_.Read(
        {&path, 1}, [&](const auto& update) { return AsBadReport(mirror.Apply(update)); }));
    ASSIGN_OR_RETURN(const SwitchReport report, mirror.TakeWhole());
    return report.term;
  }

  gnmi::SetRequest NoOpSet() const override { return {}; }

  absl::Status StreamReports(OnReport on_report) override {
    on_report_ = std::move(on_report);
    absl::Status ended = LearnSupportIfRefused([this] { return Follow(); });
    while (std::exchange(misses_samples_, false)) ended = Follow();
    return ended;
  }

  absl::Status Write(TableDelta delta, const Set& set) override {
    if (has_own_model_) {
      return set([&](gnmi::SetRequest& request) {
        // Frees the delta before the wait, since every switch may have a large one.
        FillSet(capabilities_, oc::kDefaultInstance, std::exchange(delta, {}), request);
      });
    }
    std::unique_lock lock(mutex_);
    TargetTables tables = mirror_->Tables();
    lock.unlock();
    return writer_.Write(std::move(delta), std::move(tables), set);
  }

  absl::Status ReadCounters(switches::PortCounters& ports) override {
    size_t updates = 0;
    const oc::Path path = PathToAll(oc::LeavesOf(oc::Field::kInOctets).back()->parent);
    return once_.Read({&path, 1}, [&](const gnmi::Notification& update) {
      updates += 1 + static_cast<size_t>(update.update_size());
      if (updates > kMaxUpdates) return absl::ResourceExhaustedError("it sends too many values");
      CollectCounters(update, ports);
      return absl::OkStatus();
    });
  }

  absl::Status ReadHealth(SwitchHealth& health) override {
    return has_own_model_ ? absl::OkStatus() : health_.Read(health);
  }

  absl::StatusOr<switches::DialectSurvey> Survey() override {
    Mirror mirror;
    RETURN_IF_ERROR(LearnSupportIfRefused([&] {
      mirror = {};
      return switches::ReadUntilSync(connection_, Subscription(), [&](const auto& update) {
        return AsBadReport(mirror.Apply(update));
      });
    }));
    absl::StatusOr<SwitchReport> report = mirror.TakeWhole();
    RETURN_IF_ERROR(AsBadReport(report.status()));
    AddWhatItLacks(*report);
    return MakeSurvey(support_, mirror, has_own_model_, *std::move(report));
  }

 private:
  gnmi::SubscribeRequest Subscription() const {
    return MakeStream(support_.encoding, support_.leaves, connection_.timing());
  }

  absl::Status LearnSupportIfRefused(const std::function<absl::Status()>& subscribe) {
    const absl::Status status = subscribe();
    if (mirror_ || !switches::IsRefusal(status)) return status;
    ASSIGN_OR_RETURN(support_, ProbeSupport(connection_, capabilities_));
    return subscribe();
  }

  // Runs one subscription. Its mirror takes the place of the last one's at sync_response.
  absl::Status Follow() {
    auto fresh = std::make_unique<Mirror>();
    return connection_.Subscribe(Subscription(), [&](const Response& response) {
      const std::lock_guard lock(mutex_);
      if (!fresh) return AsBadReport(TakeUpdate(response.update()));
      RETURN_IF_ERROR(AsBadReport(fresh->Apply(response.update())));
      if (!response.sync_response()) return absl::OkStatus();
      return AsBadReport(ReplaceMirror(std::exchange(fresh, nullptr)));
    });
  }

  absl::Status ReplaceMirror(std::unique_ptr<Mirror> fresh) {
    ASSIGN_OR_RETURN(SwitchReport report, fresh->TakeWhole());
    if (mirror_) {
      ASSIGN_OR_RETURN(const SwitchReport before, mirror_->TakeWhole());
      report = switches::Changes(before, report);
    }
    mirror_ = std::move(fresh);
    ExpectSamples();
    Report(std::move(report));
    return absl::OkStatus();
  }

  absl::Status TakeUpdate(const gnmi::Notification& notification) {
    RETURN_IF_ERROR(mirror_->Apply(notification));
    ASSIGN_OR_RETURN(std::optional<SwitchReport> changes, mirror_->TakeChanges());
    if (changes) Report(*std::move(changes));
    if (std::chrono::steady_clock::now() < samples_due_) return absl::OkStatus();
    // The samples may only be late, so a new subscription has to show what is gone.
    misses_samples_ = !mirror_->AllRepeated();
    if (misses_samples_) return absl::CancelledError();
    ExpectSamples();
    return absl::OkStatus();
  }

  void ExpectSamples() {
    for (const LeafSupport& entry : support_.leaves) {
      if (entry.sampled()) mirror_->ExpectRepeats(*entry.leaf);
    }
    samples_due_ =
        std::chrono::steady_clock::now() + kIntervalsToRepeat * connection_.timing().poll_interval;
  }

  void AddWhatItLacks(SwitchReport& report) const {
    if (report.identity) report.identity->unusable = support_.WhyUnusable();
  }

  void Report(SwitchReport report) {
    AddWhatItLacks(report);
    on_report_(std::move(report));
  }

  switches::Connection& connection_;
  const gnmi::CapabilityResponse capabilities_;
  const bool has_own_model_;
  Support support_;  // It no longer changes after the whole report, so the writer needs no lock.
  Writer writer_;
  OnceReader once_;
  HealthReader health_{once_};

  std::mutex mutex_;  // For the mirror, which only the stream's thread changes.
  std::unique_ptr<Mirror> mirror_;
  OnReport on_report_;
  std::chrono::steady_clock::time_point samples_due_;
  bool misses_samples_ = false;
};

}  // namespace

std::unique_ptr<switches::Dialect> MakeDialect(switches::Connection& connection,
                                               const gnmi::CapabilityResponse& capabilities,
                                               VlanId highest_vlan) {
  return std::make_unique<OpenConfig>(connection, capabilities, highest_vlan);
}

}  // namespace ualink::openconfig

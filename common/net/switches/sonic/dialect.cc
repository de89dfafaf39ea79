// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/dialect.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/switches/gnmi/report_changes.h"
#include "common/net/switches/sonic/health.h"
#include "common/net/switches/sonic/port_names.h"
#include "common/net/switches/sonic/reports.h"
#include "common/net/switches/sonic/steps.h"
#include "common/net/switches/sonic/survey.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::sonic {
namespace {

using SteadyClock = std::chrono::steady_clock;

using switches::IsRefusal;
using switches::OutcomeUnknown;

// What one key of CONFIG_DB may take. Releases before 202605 check the whole configuration for
// each.
constexpr std::chrono::seconds kSlowestKey{4};

TableDelta InNativeNames(TableDelta delta, const PortNames& names) {
  for (const auto& [port, vlan] : std::exchange(delta.access_vlans, {})) {
    delta.access_vlans[names.Native(port)] = vlan;
  }
  for (auto& [key, port] : delta.static_macs) {
    if (port) port = names.Native(*port);
  }
  return delta;
}

class Sonic final : public switches::Dialect {
 public:
  explicit Sonic(switches::Connection& connection)
      : connection_(connection),
        timing_(connection.timing()),
        database_(connection),
        piece_keys_(std::max<size_t>(1, timing_.piece_time / kSlowestKey)) {}

  // SONiC checks an election ID when a Set arrives, and then works on several side by side.
  Traits traits() const override { return {.serializes_sets = false}; }

  absl::StatusOr<std::optional<Term>> ReadTerm() override { return std::nullopt; }

  // An empty Set names no database, so none of the client's roles would allow it.
  gnmi::SetRequest NoOpSet() const override { return MakeSet(std::vector{NoOpEdit()}); }

  // Only the ports' table is sure to have entries, which ON_CHANGE needs. Its stream says when to
  // read that again, and ends when the server restarts and forgets our claim. The rest is polled.
  absl::Status StreamReports(OnReport on_report) override {
    on_report_ = std::move(on_report);
    state_.version = database_.ReadVersion();
    absl::Status polled;
    std::jthread poller([&] {
      polled = Poll();
      connection_.CancelAllButSets();
    });
    const absl::Status streamed =
        connection_.Subscribe(MakeWatch(kPorts), [&](const gnmi::SubscribeResponse& response) {
          if (response.has_update()) Signal(ports_changed_);
          if (response.sync_response()) Signal(watching_);
          return absl::OkStatus();
        });
    if (absl::IsUnimplemented(streamed) && !watching_) {
      on_report_(ReportTooOld(state_.version));
      connection_.AwaitCancel();
    }
    Signal(ended_);
    connection_.CancelAllButSets();
    poller.join();
    return absl::IsCancelled(streamed) && !polled.ok() ? polled : streamed;
  }

  absl::Status Write(TableDelta delta, const Set& set) override {
    ASSIGN_OR_RETURN(State state, ReadBack());
    Job job = {InNativeNames(std::move(delta), PortNames(state.ports)), std::move(state), set};
    for (const Step step : kSteps) {
      RETURN_IF_ERROR(SendStep(step, job));
      RETURN_IF_ERROR(Await(step, job.delta, job.state));
      // Ports that had left already may have done so in a Set that failed before it saved.
      if (step == Step::kJoinVlans && job.config_keys == 0 && !job.delta.access_vlans.empty()) {
        RETURN_IF_ERROR(Save(job));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadCounters(switches::PortCounters& ports) override {
    return sonic::ReadCounters(database_, ports);
  }

  absl::Status ReadHealth(SwitchHealth& health) override {
    return sonic::ReadHealth(database_, health);
  }

  absl::StatusOr<switches::DialectSurvey> Survey() override { return MakeSurvey(connection_); }

 private:
  using Reader = absl::Status (*)(const Database&, State&);

  // One write in progress.
  struct Job {
    TableDelta delta;
    State state;  // as last read
    const Set& set;
    bool begun = false;
    size_t config_keys = 0;  // Written to CONFIG_DB, and so saved.
  };

  absl::Status Poll() {
    std::unique_lock lock(mutex_);
    signalled_.wait(lock, [this] { return ended_ || watching_; });
    for (auto due = SteadyClock::now(); !ended_;) {
      const bool all = SteadyClock::now() >= due;
      ports_changed_ = false;
      lock.unlock();
      RETURN_IF_ERROR(Refresh(all ? ReadAll : ReadPorts).status());
      if (all) due = SteadyClock::now() + timing_.poll_interval;
      lock.lock();
      signalled_.wait_until(lock, due, [this] { return ended_ || ports_changed_; });
    }
    return absl::OkStatus();
  }

  // Reads, and reports what is new.
  absl::StatusOr<State> Refresh(Reader read) {
    const std::lock_guard lock(reading_);
    State state = state_;
    RETURN_IF_ERROR(read(database_, state));
    SwitchReport whole = WholeReport(state);
    on_report_(reported_ ? switches::Changes(*reported_, whole) : whole);
    reported_ = std::move(whole);
    return state_ = std::move(state);
  }

  // The code of a failed read must not pass for the outcome of a write.
  absl::StatusOr<State> ReadBack() {
    absl::StatusOr<State> state = Refresh(ReadAll);
    if (!state.ok()) return OutcomeUnknown(state.status());
    return state;
  }

  absl::Status SendStep(Step step, Job& job) {
    for (size_t left = SIZE_MAX;;) {
      const std::vector<Edit> edits = EditsFor(step, job.delta, job.state);
      if (edits.empty()) return absl::OkStatus();
      if (std::exchange(left, edits.size()) <= edits.size()) {
        return absl::UnknownError("it accepts a change, and does not show it; check its syslog");
      }
      // APPL_DB is quick, and only the ASIC shows what was written there.
      const bool to_config = edits.front().table != kRequestedFdb;
      const size_t keys = to_config ? std::min(edits.size(), piece_keys_) : edits.size();
      const SteadyClock::time_point start = SteadyClock::now();
      const absl::Status status = job.set([&](gnmi::SetRequest& request) {
        request = MakeSet(Pack(std::span(edits).first(keys), job.state));
      });
      if (!status.ok()) return ClassifyFailure(status, step, job, edits);
      job.begun = true;
      if (!to_config) return absl::OkStatus();
      job.config_keys += keys;
      ResizePieces(keys, SteadyClock::now() - start);
      ASSIGN_OR_RETURN(job.state, ReadBack());
      ReportProgress(job);
    }
  }

  // Each Set has a cost of its own, so a quick switch gets few and large ones.
  void ResizePieces(size_t keys, SteadyClock::duration took) {
    if (took > timing_.piece_time) {
      piece_keys_ = std::max<size_t>(1, keys * timing_.piece_time / took);
    } else if (keys == piece_keys_ && 2 * took < timing_.piece_time) {
      piece_keys_ *= 2;
    }
  }

  // Counts only the keys of CONFIG_DB, which take the time.
  void ReportProgress(const Job& job) {
    const size_t left = EditsFor(Step::kLeaveVlans, job.delta, job.state).size() +
                        EditsFor(Step::kJoinVlans, job.delta, job.state).size();
    const std::lock_guard lock(reading_);
    on_report_({.progress = WriteProgress{job.config_keys, job.config_keys + left}});
  }

  absl::Status Save(const Job& job) {
    const absl::Status status = job.set(
        [&](gnmi::SetRequest& request) { request = MakeSet(std::vector{SavingEdit(job.state)}); });
    if (status.ok() || (!job.begun && !IsRefusal(status))) return status;
    const std::string reason = fmt::format("it cannot save its configuration ({})", status);
    return job.begun ? absl::UnknownError(reason) : absl::FailedPreconditionError(reason);
  }

  // A Set returns once a database has the change. The ASIC gets it later, or never.
  absl::Status Await(Step step, const TableDelta& delta, State& state) {
    const SteadyClock::time_point deadline = SteadyClock::now() + timing_.request_timeout;
    for (bool first = true; !IsDone(step, delta, state); first = false) {
      if (SteadyClock::now() > deadline) {
        return absl::DeadlineExceededError("its ASIC has not taken the change; check its syslog");
      }
      if (!first) {
        std::unique_lock lock(mutex_);
        signalled_.wait_for(lock, timing_.confirm_interval, [this] { return ended_; });
      }
      ASSIGN_OR_RETURN(state, ReadBack());
    }
    return absl::OkStatus();
  }

  // SONiC undoes nothing of a Set that fails, so only reading shows whether it changed anything.
  absl::Status ClassifyFailure(const absl::Status& failure, Step step, const Job& job,
                               const std::vector<Edit>& edits) {
    if (!IsRefusal(failure)) return job.begun ? OutcomeUnknown(failure) : failure;
    ASSIGN_OR_RETURN(const State state, ReadBack());
    if (EditsFor(step, job.delta, state) != edits) return OutcomeUnknown(failure);
    // Only a switch that floods can forward without them.
    if (step == Step::kAddAddresses && state.floods)
      return absl::UnimplementedError(failure.message());
    return job.begun ? OutcomeUnknown(failure) : absl::FailedPreconditionError(failure.message());
  }

  void Signal(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    signalled_.notify_all();
  }

  switches::Connection& connection_;
  const switches::Timing timing_;
  const Database database_;
  size_t piece_keys_;  // The most in one Set to CONFIG_DB. Only the writer uses it.

  std::mutex mutex_;
  std::condition_variable signalled_;
  bool watching_ = false;
  bool ports_changed_ = false;
  bool ended_ = false;

  // Held through a whole reading, so that an older one is never reported after a newer.
  std::mutex reading_;
  OnReport on_report_;
  State state_;
  std::optional<SwitchReport> reported_;
};

}  // namespace

bool Recognize(const gnmi::CapabilityResponse& capabilities) {
  return std::ranges::any_of(capabilities.supported_models(),
                             [](const gnmi::ModelData& model) { return model.name() == kOrigin; });
}

std::unique_ptr<switches::Dialect> MakeDialect(switches::Connection& connection) {
  return std::make_unique<Sonic>(connection);
}

}  // namespace ualink::sonic

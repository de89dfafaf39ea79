// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/dialect.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/base/status_macros.h"
#include "common/net/switches/sonic/port_names.h"
#include "common/net/switches/sonic/reports.h"
#include "common/net/switches/sonic/steps.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::sonic {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Whether the error is the server's, not the transport's. It gives most refusals the code UNKNOWN.
bool IsRefusal(const absl::Status& status) {
  return absl::IsUnknown(status) || absl::IsUnimplemented(status) || absl::IsNotFound(status) ||
         absl::IsInvalidArgument(status);
}

absl::Status OutcomeUnknown(const absl::Status& cause) {
  return absl::UnknownError(cause.message());
}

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
      : connection_(connection), timing_(connection.timing()), database_(connection) {}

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
          Signal(ports_changed_);
          if (response.sync_response()) Signal(watching_);
          return absl::OkStatus();
        });
    Signal(ended_);
    connection_.CancelAllButSets();
    poller.join();
    return absl::IsCancelled(streamed) && !polled.ok() ? polled : streamed;
  }

  absl::Status Write(TableDelta delta, Forwarding /*forwarding*/, const Set& set) override {
    absl::StatusOr<State> state = ReadBack();
    if (!state.ok()) return state.status();
    delta = InNativeNames(std::move(delta), PortNames(state->ports));
    bool begun = false;
    for (const Step step : kSteps) {
      const std::vector<Edit> edits = EditsFor(step, delta, *state);
      if (!edits.empty()) {
        const absl::Status status =
            set([&](gnmi::SetRequest& request) { request = MakeSet(edits); });
        if (!status.ok()) return ClassifyFailure(status, step, delta, edits, begun);
        begun = true;
      }
      RETURN_IF_ERROR(Await(step, delta, *state));
    }
    return absl::OkStatus();
  }

  absl::Status ReadCounters(switches::PortCounters& ports) override {
    return sonic::ReadCounters(database_, ports);
  }

 private:
  using Reader = absl::Status (*)(const Database&, State&);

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
    on_report_(reported_ ? Changes(*reported_, whole) : whole);
    reported_ = std::move(whole);
    return state_ = std::move(state);
  }

  // The code of a failed read must not pass for the outcome of a write.
  absl::StatusOr<State> ReadBack() {
    absl::StatusOr<State> state = Refresh(ReadAll);
    if (!state.ok()) return OutcomeUnknown(state.status());
    return state;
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
  absl::Status ClassifyFailure(const absl::Status& failure, Step step, const TableDelta& delta,
                               const std::vector<Edit>& edits, bool begun) {
    if (!IsRefusal(failure)) return begun ? OutcomeUnknown(failure) : failure;
    ASSIGN_OR_RETURN(const State state, ReadBack());
    if (EditsFor(step, delta, state) != edits) return OutcomeUnknown(failure);
    // Only a switch that floods can forward without them.
    if (step == Step::kAddAddresses && state.floods)
      return absl::UnimplementedError(failure.message());
    return begun ? OutcomeUnknown(failure) : absl::FailedPreconditionError(failure.message());
  }

  void Signal(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    signalled_.notify_all();
  }

  switches::Connection& connection_;
  const switches::Timing timing_;
  const Database database_;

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

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/openconfig/driver.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/manager/openconfig/connection.h"
#include "daemon/manager/openconfig/mirror.h"
#include "daemon/manager/openconfig/requests.h"
#include "gnmi/gnmi_packed.pb.h"

namespace ualink {
namespace openconfig {
namespace {

// One count for all drivers, so that a switch that is dialled again sees a higher ID too.
uint64_t NextAttempt() {
  static std::atomic<uint64_t> attempts = 0;
  return ++attempts;
}

// gNMI makes a refused Set change nothing. The other codes may come from the transport, after the
// target has acted.
WriteResult ResultOf(const absl::Status& status) {
  using enum absl::StatusCode;
  switch (status.code()) {
    case kOk:
      return {};
    case kAborted:
    case kAlreadyExists:
    case kFailedPrecondition:
    case kInvalidArgument:
    case kNotFound:
    case kOutOfRange:
    case kPermissionDenied:
    case kUnauthenticated:
    case kUnimplemented:
      return {WriteResult::Outcome::kFailed, std::string(status.message())};
    default:
      return {WriteResult::Outcome::kUnknown, std::string(status.message())};
  }
}

absl::Status Misreported(const absl::Status& problem) {
  if (problem.ok()) return problem;
  return absl::DataLossError(fmt::format("cannot use what the switch reports: {}", problem));
}

// One stretch of contact. The writer reads it only once it is synchronized.
struct Session {
  std::unique_ptr<Connection> connection;
  uint64_t attempt = NextAttempt();
  gnmi::CapabilityResponse capabilities;
  bool arbitrates = true;
  bool superseded = false;
  std::optional<Term> term_before_claim;
  Mirror mirror;
};

// One thread connects and reads; another writes, so that a slow Set delays no report.
class Driver final : public SwitchDriver {
 public:
  Driver(std::string address, Term term, bool claim, SwitchListener& listener, const Timing& timing)
      : address_(std::move(address)),
        term_(term),
        timing_(timing),
        listener_(listener),
        claim_(claim),
        reader_([this] { KeepConnected(); }),
        writer_([this] { WriteDeltas(); }) {}

  ~Driver() override {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    EndSession("stopping");
  }

  void Apply(TableDelta delta) override {
    const std::lock_guard lock(mutex_);
    claim_ = true;
    if (!synchronized_) return;
    // The manager has given up on the earlier one, so only a new claim can keep that from landing.
    if (writing_) return EndSession("an earlier write is still in progress");
    writing_ = true;
    delta_ = std::move(delta);
    changed_.notify_all();
  }

  void Reconnect() override {
    const std::lock_guard lock(mutex_);
    EndSession("reconnecting, to learn the switch's true state");
  }

 private:
  // Needs `mutex_`. The first reason stands.
  void EndSession(std::string_view reason) {
    if (const std::shared_ptr<Session> session = std::exchange(session_, nullptr)) {
      session->connection->Cancel();
      end_reason_ = reason;
    }
    synchronized_ = false;
    writing_ = false;
    delta_.reset();
    changed_.notify_all();
  }

  void KeepConnected() {
    std::chrono::milliseconds delay = timing_.first_retry;
    for (;;) {
      const auto started = std::chrono::steady_clock::now();
      std::string reason = RunSession();
      if (Rest(std::chrono::milliseconds(0))) return;
      {
        const std::lock_guard calling(listener_mutex_);
        listener_.OnLost(std::move(reason));
      }
      if (std::chrono::steady_clock::now() - started > timing_.longest_retry) {
        delay = timing_.first_retry;
      }
      if (Rest(delay)) return;
      delay = std::min(2 * delay, timing_.longest_retry);
    }
  }

  // Returns true if the driver is stopping.
  bool Rest(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, time, [this] { return stopping_; });
  }

  // Returns why it ended.
  std::string RunSession() {
    const absl::StatusOr<Address> address = ParseAddress(address_);
    if (!address.ok()) return std::string(address.status().message());
    const auto session = std::make_shared<Session>();
    session->connection = Connection::To(*address, timing_);

    std::unique_lock lock(mutex_);
    if (stopping_) return {};
    session_ = session;
    const bool claim = claim_;
    lock.unlock();
    const absl::Status ended = Follow(*session, claim);
    lock.lock();
    EndSession(ToStd(ended.message()));
    return end_reason_;
  }

  absl::Status Follow(Session& session, bool claim) {
    RETURN_IF_ERROR(session.connection->Capabilities(session.capabilities));
    if (claim) RETURN_IF_ERROR(Claim(session));
    bool synchronized = false;
    return session.connection->Subscribe(
        MakeSubscription(session.capabilities), [&](const oc::packed::SubscribeResponse& response) {
          RETURN_IF_ERROR(Misreported(session.mirror.Apply(response.update())));
          if (synchronized) return Misreported(ReportChanges(session));
          synchronized = response.sync_response();
          return synchronized ? Misreported(ReportWhole(session)) : absl::OkStatus();
        });
  }

  // Our own claim hides the term that the switch had seen.
  static absl::Status ReadTerm(Session& session) {
    const gnmi::SubscribeRequest query = MakeTermQuery(session.capabilities);
    if (query.subscribe().subscription().empty()) return absl::OkStatus();
    Mirror mirror;
    bool whole = false;
    absl::Status ended =
        session.connection->Subscribe(query, [&](const oc::packed::SubscribeResponse& response) {
          whole = response.sync_response();
          return whole ? absl::CancelledError() : Misreported(mirror.Apply(response.update()));
        });
    if (!whole) return ended;
    ASSIGN_OR_RETURN(const SwitchReport report, mirror.TakeWhole());
    session.term_before_claim = report.term;
    return absl::OkStatus();
  }

  absl::Status Claim(Session& session) {
    RETURN_IF_ERROR(ReadTerm(session));
    absl::Status status = Set(session, {});
    if (absl::IsPermissionDenied(status)) {
      session.superseded = true;
    } else if (absl::IsUnimplemented(status) || absl::IsInvalidArgument(status)) {
      // It lacks the extension, or only dislikes a Set with nothing in it.
      session.arbitrates = !absl::IsUnimplemented(status);
      if (!std::exchange(warned_of_claim_, true)) {
        LogWarning("switch at {} takes no claim ({}); it may accept an old manager's writes",
                   address_, status);
      }
    } else {
      return status;
    }
    return absl::OkStatus();
  }

  absl::Status Set(const Session& session, gnmi::SetRequest request) const {
    if (session.arbitrates) {
      auto& id = *request.add_extension()->mutable_master_arbitration()->mutable_election_id();
      id.set_high(term_.value());
      id.set_low(session.attempt);
    }
    return session.connection->Set(std::move(request));
  }

  absl::Status ReportWhole(Session& session) {
    ASSIGN_OR_RETURN(SwitchReport report, session.mirror.TakeWhole());
    report.superseded = session.superseded;
    if (session.term_before_claim && !session.superseded && report.term == term_) {
      report.term = session.term_before_claim;
    }
    Tell(
        session, [&] { synchronized_ = true; }, [&] { listener_.OnReport(std::move(report)); });
    return absl::OkStatus();
  }

  absl::Status ReportChanges(Session& session) {
    ASSIGN_OR_RETURN(std::optional<SwitchReport> report, session.mirror.TakeChanges());
    if (report)
      Tell(
          session, [] {}, [&] { listener_.OnReport(*std::move(report)); });
    return absl::OkStatus();
  }

  void WriteDeltas() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || delta_; });
      if (stopping_) return;
      TableDelta delta = *std::exchange(delta_, std::nullopt);
      const std::shared_ptr<Session> session = session_;
      lock.unlock();

      gnmi::SetRequest request =
          MakeSet(session->capabilities, session->mirror.instance(), std::exchange(delta, {}));
      const absl::Status status = Set(*session, std::move(request));
      const auto finish = [&] {
        writing_ = false;
        // The next whole report then says that we are superseded.
        if (absl::IsPermissionDenied(status) && !session->superseded) {
          EndSession(ToStd(status.message()));
        }
      };
      Tell(*session, finish, [&] { listener_.OnWriteResult(ResultOf(status)); });
    }
  }

  // Unless `session` is over, runs `update` under the lock and then `call` outside it, so that the
  // listener may call back.
  void Tell(const Session& session, const std::function<void()>& update,
            const std::function<void()>& call) {
    const std::lock_guard calling(listener_mutex_);
    {
      const std::lock_guard lock(mutex_);
      if (session_.get() != &session) return;
      update();
    }
    call();
  }

  const std::string address_;
  const Term term_;
  const Timing timing_;
  bool warned_of_claim_ = false;

  std::mutex listener_mutex_;  // taken before `mutex_`
  SwitchListener& listener_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool claim_;
  bool stopping_ = false;
  std::shared_ptr<Session> session_;
  std::string end_reason_;
  bool synchronized_ = false;
  bool writing_ = false;
  std::optional<TableDelta> delta_;  // not yet sent

  std::jthread reader_;
  std::jthread writer_;
};

}  // namespace

std::unique_ptr<SwitchDriver> Dial(const std::string& address, Term term, bool claim,
                                   SwitchListener& listener, const Timing& timing) {
  return std::make_unique<Driver>(address, term, claim, listener, timing);
}

}  // namespace openconfig

std::unique_ptr<SwitchDriver> DialOpenConfig(const std::string& address, Term term, bool claim,
                                             SwitchListener& listener) {
  return openconfig::Dial(address, term, claim, listener, {});
}

}  // namespace ualink

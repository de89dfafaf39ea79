// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/southbound/driver.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/base/text.h"
#include "daemon/manager/southbound/session.h"

namespace ualink::switches {
namespace {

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

// One thread connects and reads; another writes, so that a slow Set delays no report.
class Driver final : public SwitchDriver {
 public:
  Driver(std::string address, Access access, Term term, bool claim, SwitchListener& listener,
         const Timing& timing)
      : address_(std::move(address)),
        access_(std::move(access)),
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
    if (writer_session_) writer_session_->Abort();
    if (reader_session_) reader_session_->Abort();
  }

  void Apply(TableDelta delta) override {
    const std::lock_guard lock(mutex_);
    claim_ = true;
    if (!synchronized_) return;
    // The manager has timed the earlier write out, but the switch may still apply it. A new session
    // has a higher election ID, which makes the switch refuse it.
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
  // Needs `mutex_`. If it is called twice for a session, the first reason is kept.
  void EndSession(std::string_view reason) {
    if (const std::shared_ptr<Session> session = std::exchange(session_, nullptr)) {
      session->End();
      end_reason_ = reason;
    }
    synchronized_ = false;
    writing_ = false;
    delta_.reset();
    changed_.notify_all();
  }

  void KeepConnected() {
    std::chrono::milliseconds delay = timing_.min_backoff;
    for (;;) {
      const auto started = std::chrono::steady_clock::now();
      std::string reason = RunSession();
      if (SleepUnlessStopping(std::chrono::milliseconds(0))) return;
      {
        const std::lock_guard calling(listener_mutex_);
        listener_.OnLost(std::move(reason));
      }
      if (std::chrono::steady_clock::now() - started > timing_.max_backoff) {
        delay = timing_.min_backoff;
      }
      if (SleepUnlessStopping(delay)) return;
      delay = std::min(2 * delay, timing_.max_backoff);
    }
  }

  // Returns true, at once, if the driver is stopping.
  bool SleepUnlessStopping(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, time, [this] { return stopping_; });
  }

  // Returns why it ended.
  std::string RunSession() {
    const absl::StatusOr<Address> address = ParseAddress(address_);
    if (!address.ok()) return std::string(address.status().message());
    const auto session = std::make_shared<Session>(Connection::To(*address, timing_), term_);

    std::unique_lock lock(mutex_);
    // Wait for the last session's Set, which could otherwise make our first report out of date.
    changed_.wait(lock, [this] { return stopping_ || !writer_session_; });
    if (stopping_) return {};
    session_ = reader_session_ = session;
    const bool claim = claim_;
    lock.unlock();
    const absl::Status ended =
        session->StreamReports(access_, claim, [this, source = session.get()](SwitchReport report) {
          NotifyListener(
              *source, [&] { synchronized_ |= report.whole; },
              [&] { listener_.OnReport(std::move(report)); });
        });
    lock.lock();
    reader_session_.reset();
    const bool refused_login = absl::IsUnauthenticated(ended);
    EndSession(
        fmt::format("{}{}", ended, refused_login ? "; check its entry under \"switches\"" : ""));
    return end_reason_;
  }

  void WriteDeltas() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || delta_; });
      if (stopping_) return;
      TableDelta delta = *std::exchange(delta_, std::nullopt);
      const std::shared_ptr<Session> session = writer_session_ = session_;
      lock.unlock();

      const absl::Status status = session->Write(std::move(delta));
      lock.lock();
      writer_session_.reset();
      changed_.notify_all();
      lock.unlock();
      const auto finish = [&] {
        writing_ = false;
        // The next whole report then says that we are superseded.
        if (absl::IsPermissionDenied(status) && !session->superseded()) {
          EndSession(ToStd(status.message()));
        }
      };
      NotifyListener(*session, finish, [&] { listener_.OnWriteResult(ResultOf(status)); });
    }
  }

  // Unless `session` is over, runs `update` under the lock and then `call` outside it, so that the
  // listener may call back.
  void NotifyListener(const Session& session, const std::function<void()>& update,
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
  const Access access_;
  const Term term_;
  const Timing timing_;

  std::mutex listener_mutex_;  // taken before `mutex_`
  SwitchListener& listener_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool claim_;
  bool stopping_ = false;
  std::shared_ptr<Session> session_;
  std::shared_ptr<Session> writer_session_;  // in use by the writer thread
  std::shared_ptr<Session> reader_session_;  // in use by the reader thread, which sends the claim
  std::string end_reason_;
  bool synchronized_ = false;
  bool writing_ = false;
  std::optional<TableDelta> delta_;  // not yet sent

  std::jthread reader_;
  std::jthread writer_;
};

}  // namespace

std::unique_ptr<SwitchDriver> Dial(const std::string& address, const Access& access, Term term,
                                   bool claim, SwitchListener& listener, const Timing& timing) {
  return std::make_unique<Driver>(address, access, term, claim, listener, timing);
}

}  // namespace ualink::switches

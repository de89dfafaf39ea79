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
    if (sending_) sending_->Abort();
    if (following_) following_->Abort();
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
      session->End();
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
    const auto session = std::make_shared<Session>(Connection::To(*address, timing_), term_);

    std::unique_lock lock(mutex_);
    // What the last session still has on its way must not land after this one's whole report.
    changed_.wait(lock, [this] { return stopping_ || !sending_; });
    if (stopping_) return {};
    session_ = following_ = session;
    const bool claim = claim_;
    lock.unlock();
    const absl::Status ended =
        session->Follow(access_, claim, [this, source = session.get()](SwitchReport report) {
          Tell(
              *source, [&] { synchronized_ |= report.whole; },
              [&] { listener_.OnReport(std::move(report)); });
        });
    lock.lock();
    following_.reset();
    EndSession(ToStd(ended.message()));
    return end_reason_;
  }

  void WriteDeltas() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || delta_; });
      if (stopping_) return;
      TableDelta delta = *std::exchange(delta_, std::nullopt);
      const std::shared_ptr<Session> session = sending_ = session_;
      lock.unlock();

      const absl::Status status = session->Write(std::move(delta));
      lock.lock();
      sending_.reset();
      changed_.notify_all();
      lock.unlock();
      const auto finish = [&] {
        writing_ = false;
        // The next whole report then says that we are superseded.
        if (absl::IsPermissionDenied(status) && !session->superseded()) {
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
  std::shared_ptr<Session> sending_;    // the one that the writer is in
  std::shared_ptr<Session> following_;  // and the reader, whose claim is a Set too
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

// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/follower.h"

#include "common/base/journal_ids.h"

namespace ualink::amd {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// amdgpu and KFD send no events, so they are polled.
constexpr std::chrono::milliseconds kScanPeriod = 2s;
constexpr auto kBurstPause = 20ms;

// Waits for an event or the next poll, and returns what to read again.
std::optional<Changes> AwaitChanges(const Wakeup& stop, GenlSocket* events, uint32_t device) {
  Changes changes;
  for (auto due = Clock::now() + kScanPeriod; Clock::now() < due;) {
    const auto rest = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    pollfd fds[] = {{.fd = stop.fd(), .events = POLLIN},
                    {.fd = events ? events->fd() : -1, .events = POLLIN}};
    poll(fds, std::size(fds), static_cast<int>(std::max(rest, 0ms).count()));
    if (fds[0].revents != 0) return std::nullopt;
    if (fds[1].revents == 0) continue;
    const absl::Status status = events->Receive([&](uint8_t kind, const Attributes& event) {
      if (event.Get<uint32_t>(IFOE_E_DEVICE) != device) return;
      changes.links |= kind == IFOE_EVENT_STATION || kind == IFOE_EVENT_PORT;
      const auto port = event.Get<uint32_t>(IFOE_E_INDEX);
      if (kind == IFOE_EVENT_PORT && port < changes.ports.size()) changes.ports.set(port);
      changes.phase |= kind == IFOE_EVENT_PHASE;
    });
    // An overrun may have lost any of them.
    if (!status.ok()) changes = {.links = true, .ports = changes.ports.set(), .phase = true};
    if (changes.links || changes.phase) due = std::min(due, Clock::now() + kBurstPause);
  }
  return changes;
}

bool Same(const absl::StatusOr<node::v1::Accelerator>& a,
          const absl::StatusOr<node::v1::Accelerator>& b) {
  return a.status() == b.status() && (!a.ok() || a->SerializeAsString() == b->SerializeAsString());
}

}  // namespace

Follower::Follower(const NodeConfig& node, uint32_t index, std::function<void()> on_change)
    : guid_(ToString(node.accelerators[index].guid)),
      on_change_(std::move(on_change)),
      device_(node, index),
      thread_(&Follower::Run, this) {}

Follower::~Follower() {
  stop_.Signal();
  thread_.join();
}

void Follower::AwaitFirstScan(Clock::time_point deadline) const {
  std::unique_lock lock(report_mutex_);
  reported_.wait_until(lock, deadline, [&] { return report_ != nullptr; });
}

std::shared_ptr<const Follower::Report> Follower::report() const {
  const std::lock_guard lock(report_mutex_);
  if (report_) return report_;
  return std::make_shared<const Report>(
      Report{.accelerator = absl::UnavailableError("the driver has not answered yet")});
}

absl::Status Follower::Configure(const node::v1::Configure& request) {
  const std::lock_guard lock(device_mutex_);
  if (!device_.connected()) return report()->accelerator.status();
  const absl::Status status = device_.Configure(request);
  Publish(device_.Scan({.phase = !status.ok()}));
  return status;
}

void Follower::Run() {
  absl::StatusOr<GenlSocket> events;
  uint32_t number = 0;
  for (std::optional<Changes> changes = Changes(); changes;
       changes = AwaitChanges(stop_, events.ok() ? &*events : nullptr, number)) {
    const std::lock_guard lock(device_mutex_);
    if (!device_.connected()) events = device_.Connect();
    if (events.ok()) number = device_.shape().device;
    Publish(events.ok() ? device_.Scan(*changes) : events.status());
  }
}

// Under the device's mutex.
void Follower::Publish(absl::StatusOr<node::v1::Accelerator> accelerator) {
  std::unique_lock lock(report_mutex_);
  const std::shared_ptr<const Report> before = report_;
  if (before && Same(before->accelerator, accelerator)) return;
  Report now = {std::move(accelerator), before ? before->shape : Ifoe::Shape()};
  if (device_.connected()) now.shape = device_.shape();
  const absl::Status status = now.accelerator.status();
  report_ = std::make_shared<const Report>(std::move(now));
  lock.unlock();
  reported_.notify_all();
  if (!status.ok()) {
    LogEntry(Severity::kError, messages::kDriverFailed,
             fmt::format("accelerator {} is not reported: {}", guid_, status), {{"GUID", guid_}});
  } else if (before && !before->accelerator.ok()) {
    LogInfo("accelerator {} can be read again", guid_);
  }
  on_change_();
}

}  // namespace ualink::amd

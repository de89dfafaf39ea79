// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/waiter.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>

#include "lib/libfabric/errors.h"

namespace ualink::ofi {

void Waiter::Check(fi_wait_obj kind) {
  if (kind != FI_WAIT_NONE && kind != FI_WAIT_UNSPEC && kind != FI_WAIT_FD &&
      kind != FI_WAIT_YIELD) {
    throw Error(-ENOSYS);
  }
}

void Waiter::Add(Progressor& endpoint) {
  if (std::ranges::count(endpoints_, &endpoint) > 0) return;
  if (epoll_.valid()) Watch(endpoint.Descriptors());
  endpoints_.push_back(&endpoint);
  Notify();
}

void Waiter::Remove(Progressor& endpoint) {
  if (std::erase(endpoints_, &endpoint) == 0 || !epoll_.valid()) return;
  for (int fd : endpoint.Descriptors()) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

// By edges, or a revoked inbox would end every sleep.
void Waiter::Watch(const std::vector<int>& descriptors) {
  epoll_event event = {.events = EPOLLIN | EPOLLET};
  for (int fd : descriptors) CheckSystemCall(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event));
}

int Waiter::fd() {
  if (!epoll_.valid()) {
    event_ = UniqueFd(CheckSystemCall(eventfd(0, EFD_CLOEXEC)));
    epoll_ = UniqueFd(CheckSystemCall(epoll_create1(EPOLL_CLOEXEC)));
    Watch({event_.get()});
    for (Progressor* endpoint : endpoints_) Watch(endpoint->Descriptors());
  }
  return epoll_.get();
}

void Waiter::Progress() {
  for (Progressor* endpoint : endpoints_) endpoint->Progress();
}

void Waiter::Flush() {
  for (Progressor* endpoint : endpoints_) endpoint->Flush();
}

void Waiter::PrepareToSleep() {
  constexpr int kBatch = 8;
  for (epoll_event events[kBatch]; epoll_wait(fd(), events, kBatch, 0) == kBatch;) {
  }
  for (Progressor* endpoint : endpoints_) endpoint->PrepareToSleep();
  armed_ = true;
}

void Waiter::Notify() {
  if (std::exchange(armed_, false)) eventfd_write(event_.get(), 1);
}

bool Waiter::Wait(std::mutex& held, int timeout_ms, const std::function<bool()>& ready) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = timeout_ms < 0
                                         ? Clock::time_point::max()
                                         : Clock::now() + std::chrono::milliseconds(timeout_ms);
  for (Progress(); !ready(); Progress()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return false;
    if (polling_) {
      others_.wait_until(held, deadline);
      continue;
    }
    PrepareToSleep();
    if (ready()) break;
    pollfd events = {.fd = fd(), .events = POLLIN};
    polling_ = true;
    held.unlock();
    poll(&events, 1, timeout_ms < 0 ? -1 : static_cast<int>(left.count()));
    held.lock();
    polling_ = armed_ = false;
    others_.notify_all();
  }
  return true;
}

int Waiter::Control(int command, void* argument) {
  if (command == FI_GETWAIT) {
    *static_cast<int*>(argument) = fd();
  } else if (command == FI_GETWAITOBJ) {
    *static_cast<fi_wait_obj*>(argument) = FI_WAIT_FD;
  } else {
    return -FI_ENOSYS;
  }
  return 0;
}

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
// How a completion queue or a counter drives its endpoints, and sleeps until they have work.
#pragma once

#include <rdma/fi_eq.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "common/base/unique_fd.h"

namespace ualink::ofi {

// What a Waiter needs of an endpoint.
class Progressor {
 public:
  virtual void Progress() = 0;
  // Sends what has been held back, which Progress() does too.
  virtual void Flush() = 0;
  // Makes progress. After it, any new work makes one of the descriptors readable.
  virtual void PrepareToSleep() = 0;
  virtual std::vector<int> Descriptors() = 0;

 protected:
  ~Progressor() = default;
};

// Every method needs the domain's lock.
class Waiter {
 public:
  // Throws if that kind of wait object is not offered.
  static void Check(fi_wait_obj kind);

  void Add(Progressor& endpoint);
  void Remove(Progressor& endpoint);

  void Progress();
  void Flush();
  void PrepareToSleep();
  // Wakes those who sleep, here or on fd().
  void Notify();
  // Returns false if `ready` is still false after `timeout_ms`, which is negative for no limit.
  bool Wait(std::mutex& held, int timeout_ms, const std::function<bool()>& ready);
  // fi_control()
  int Control(int command, void* argument);

 private:
  // Made at its first use: a descriptor in an epoll set slows the driver's completions.
  int fd();
  void Watch(const std::vector<int>& descriptors);

  std::vector<Progressor*> endpoints_;
  UniqueFd epoll_;
  UniqueFd event_;
  bool armed_ = false;
  // One thread polls, since preparing to sleep again would clear what it is about to wait for.
  bool polling_ = false;
  std::condition_variable_any others_;
};

}  // namespace ualink::ofi

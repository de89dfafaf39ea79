// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/shutdown_lock.h"

#include <fcntl.h>

#include "common/base/log.h"

namespace ualink {
namespace {

constexpr char kLogind[] = "org.freedesktop.login1";
constexpr char kLogindPath[] = "/org/freedesktop/login1";
constexpr char kLogindManager[] = "org.freedesktop.login1.Manager";
// logind waits 5 seconds, unless it is told otherwise.
constexpr std::chrono::seconds kAnnounceTimeout{3};

// The bus checks a broadcast's sender against our match. Anybody can address a signal to us.
bool IsBroadcast(sd_bus_message* signal) {
  return sd_bus_message_get_destination(signal) == nullptr;
}

}  // namespace

// These calls fail only with the connection, which its owner notices.
ShutdownLock::ShutdownLock(sd_bus* bus, ShutdownAnnouncer announce)
    : bus_(bus), announce_(std::move(announce)) {
  sd_bus_slot* slot = nullptr;
  sd_bus_match_signal_async(bus_, &slot, kLogind, kLogindPath, kLogindManager, "PrepareForShutdown",
                            OnShutdown, nullptr, this);
  shutdowns_.reset(std::exchange(slot, nullptr));
  const std::string new_logind = fmt::format(
      "type='signal',sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='{}'", kLogind);
  sd_bus_add_match_async(bus_, &slot, new_logind.c_str(), OnNewLogind, nullptr, this);
  loginds_.reset(slot);
  Take();
}

void ShutdownLock::Take() {
  if (lock_.valid()) return;
  sd_bus_slot* slot = nullptr;
  sd_bus_call_method_async(bus_, &slot, kLogind, kLogindPath, kLogindManager, "Inhibit", OnLock,
                           this, "ssss", "shutdown", "ualnoded",
                           "Tell the fabric manager that the shutdown is planned", "delay");
  call_.reset(slot);
}

int ShutdownLock::OnLock(sd_bus_message* reply, void* self, sd_bus_error* /*error*/) {
  int fd = -1;
  if (const sd_bus_error* refusal = sd_bus_message_get_error(reply)) {
    LogWarning("logind gave no delay lock ({}); the manager may take a shutdown for a failure",
               refusal->name);
  } else if (sd_bus_message_read(reply, "h", &fd) > 0) {
    static_cast<ShutdownLock*>(self)->lock_ = UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 3));
  }
  return 0;
}

int ShutdownLock::OnShutdown(sd_bus_message* signal, void* self, sd_bus_error* /*error*/) {
  int shutting_down = 0;
  if (!IsBroadcast(signal) || sd_bus_message_read(signal, "b", &shutting_down) <= 0) return 0;
  ShutdownLock& holder = *static_cast<ShutdownLock*>(self);
  holder.announce_(shutting_down != 0, kAnnounceTimeout);
  if (shutting_down != 0) {
    holder.call_.reset();
    holder.lock_ = UniqueFd();
  } else {
    holder.Take();
  }
  return 0;
}

int ShutdownLock::OnNewLogind(sd_bus_message* signal, void* self, sd_bus_error* /*error*/) {
  const char* owner = "";
  sd_bus_message_read(signal, "sss", nullptr, nullptr, &owner);
  if (IsBroadcast(signal) && *owner != '\0') static_cast<ShutdownLock*>(self)->Take();
  return 0;
}

}  // namespace ualink

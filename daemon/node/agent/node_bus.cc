// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/node_bus.h"

#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

#include "common/base/log.h"
#include "common/base/wakeup.h"
#include "daemon/node/agent/bus_objects.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

// The delay doubles while there is no bus, since some hosts never have one.
constexpr std::chrono::seconds kFirstReconnectDelay = 1s;
constexpr std::chrono::seconds kLongestReconnectDelay = 60s;
// So that the name is normally there by the time that the agent says it is ready.
constexpr auto kFirstAttemptTimeout = 2s;
// sd-bus needs a turn now and then, to time out a call or the handshake.
constexpr int kLongestPollMs = 10'000;

class NodeBus final : public AgentPart {
 public:
  explicit NodeBus(ShutdownAnnouncer announce) : announce_(std::move(announce)) {}

  ~NodeBus() override {
    stop_.Signal();
    if (thread_.joinable()) thread_.join();
  }

  void OnState(const node::v1::Hello& state) override {
    Change([&] { state_ = state; });
    if (thread_.joinable()) return;
    thread_ = std::thread(&NodeBus::KeepConnection, this);
    attempted_.WaitFor(kFirstAttemptTimeout);
  }

  void RunBesideSession(const std::shared_ptr<grpc::Channel>& /*manager*/,
                        std::stop_token ended) override {
    Change([&] { connected_ = true; });
    {
      std::unique_lock lock(mutex_);
      std::condition_variable_any().wait(lock, ended, [] { return false; });
    }
    Change([&] { connected_ = false; });
  }

 private:
  void Change(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.Signal();
  }

  BusTree TakeTree() {
    const std::lock_guard lock(mutex_);
    changed_.Clear();
    return DescribeOnBus(state_, connected_);
  }

  void KeepConnection() {
    int last_error = 0;
    std::chrono::seconds delay = kFirstReconnectDelay;
    do {
      sd_bus* opened = nullptr;
      int error = sd_bus_open_system(&opened);
      const BusConnection bus(opened);
      delay = error >= 0 ? kFirstReconnectDelay : std::min(2 * delay, kLongestReconnectDelay);
      if (error >= 0) error = Serve(bus.get());
      attempted_.Signal();
      if (error < 0 && std::exchange(last_error, error) != error) {
        LogInfo("no system bus ({}); until there is one, the node is not published there",
                std::strerror(-error));
      }
    } while (!stop_.WaitFor(delay));
  }

  // Gives 0 when it is stopped, or a negative errno.
  int Serve(sd_bus* bus) {
    BusObjects objects(bus);
    objects.Show(TakeTree());
    const ShutdownLock lock(bus, announce_);
    // Last, so that whoever sees the name finds all the objects.
    int result = sd_bus_request_name_async(bus, nullptr, kBusName, 0, OnName, this);
    while (result >= 0 && (result = sd_bus_process(bus, nullptr)) >= 0) {
      pollfd fds[] = {
          {.fd = stop_.fd(), .events = POLLIN},
          {.fd = changed_.fd(), .events = POLLIN},
          {.fd = sd_bus_get_fd(bus), .events = static_cast<short>(sd_bus_get_events(bus))}};
      TEMP_FAILURE_RETRY(poll(fds, std::size(fds), result > 0 ? 0 : kLongestPollMs));
      if (fds[0].revents != 0) return 0;
      if (fds[1].revents != 0) objects.Show(TakeTree());
    }
    return result;
  }

  static int OnName(sd_bus_message* reply, void* self, sd_bus_error* /*error*/) {
    constexpr uint32_t kPrimaryOwner = 1;
    uint32_t answer = 0;
    if (const sd_bus_error* refusal = sd_bus_message_get_error(reply)) {
      LogWarning("cannot take the bus name {0} ({1}); install {0}.conf, and run as root", kBusName,
                 refusal->name);
    } else if (sd_bus_message_read(reply, "u", &answer) > 0 && answer != kPrimaryOwner) {
      LogWarning("another program has the bus name {}; run one ualnoded on a host", kBusName);
    }
    static_cast<NodeBus*>(self)->attempted_.Signal();
    return 0;
  }

  const ShutdownAnnouncer announce_;

  std::mutex mutex_;
  node::v1::Hello state_;
  bool connected_ = false;

  Wakeup changed_;
  Wakeup attempted_;
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<AgentPart> MakeNodeBus(ShutdownAnnouncer announce) {
  return std::make_unique<NodeBus>(std::move(announce));
}

}  // namespace ualink

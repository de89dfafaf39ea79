// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/ualink_backend.h"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "common/base/wakeup.h"
#include "common/domain/devices.h"
#include "common/domain/fingerprint.h"
#include "daemon/node/agent/installed_module.h"
#include "daemon/node/ualink/driver.h"
#include "daemon/node/ualink/instruments.h"
#include "daemon/node/ualink/translate.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

uint32_t QuerySpeedMbps(const std::string& device) {
  ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
  ifreq request = {};
  device.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&settings);
  UniqueFd any_socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (ioctl(any_socket.get(), SIOCETHTOOL, &request) != 0) return 0;
  uint32_t speed = ethtool_cmd_speed(&settings);
  return speed == static_cast<uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

// Sets an interface up. It is down after a boot, and nothing else is expected to configure it.
absl::Status SetUp(const std::string& device) {
  ifreq request = {};
  device.copy(request.ifr_name, IFNAMSIZ - 1);
  UniqueFd any_socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (ioctl(any_socket.get(), SIOCGIFFLAGS, &request) == 0) {
    if ((request.ifr_flags & IFF_UP) != 0) return absl::OkStatus();
    request.ifr_flags |= IFF_UP;
    if (ioctl(any_socket.get(), SIOCSIFFLAGS, &request) == 0) return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot set it up");
}

// Notifications only say that it is time to look again, so losing some to an overrun is harmless.
void DiscardNotifications(int fd) {
  while (recv(fd, nullptr, 0, MSG_DONTWAIT | MSG_TRUNC) >= 0 || errno == ENOBUFS) {
  }
}

const Driver::Accelerator* Find(const std::vector<Driver::Accelerator>& all, Guid guid) {
  auto found = std::find_if(all.begin(), all.end(), [&](auto& one) { return one.guid == guid; });
  return found == all.end() ? nullptr : &*found;
}

// Detects support for a setting by giving it to GUID 0, which no accelerator has: a driver that
// knows the attribute says "not found", and any other refuses the attribute.
bool Knows(Driver& driver, const Driver::Settings& settings) {
  return absl::IsNotFound(driver.Set(Guid(), settings));
}

class UalinkBackend final : public Backend {
 public:
  UalinkBackend(const NodeConfig& config, std::function<void()> on_change)
      : desired_(config.accelerators),
        domain_id_(Fingerprint(config.domain)),
        observe_only_(config.observe_only),
        on_change_(std::move(on_change)) {}

  ~UalinkBackend() override {
    stop_.Signal();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Start() {
    RETURN_IF_ERROR(Connect());
    RETURN_IF_ERROR(Provision());
    thread_ = std::thread(&UalinkBackend::Follow, this);
    return absl::OkStatus();
  }

  std::vector<std::string> Capabilities() const override {
    std::vector<std::string> capabilities = {kLldp, kLiveMembers, kLivePaths};
    if (can_encrypt_) capabilities.emplace_back(kEncryption);
    if (can_use_udp_) capabilities.emplace_back(kUdp);
    return capabilities;
  }

  std::map<std::string, std::string> Versions() const override {
    std::string version;
    std::ifstream("/sys/module/ualink/version") >> version;
    std::map<std::string, std::string> versions = {{"driver", version}};
    if (auto installed = InstalledModuleVersion("ualink"))
      versions["driver-installed"] = *installed;
    return versions;
  }

  absl::StatusOr<std::vector<node::v1::Accelerator>> Read() override {
    std::lock_guard lock(mutex_);
    ASSIGN_OR_RETURN(auto present, driver_->List());
    std::vector<node::v1::Accelerator> accelerators;
    for (uint32_t index = 0; index < desired_.size(); ++index) {
      if (const Driver::Accelerator* device = Find(present, desired_[index].guid)) {
        accelerators.push_back(Describe(index, *device));
      }
    }
    return accelerators;
  }

  absl::Status Configure(const node::v1::Configure& request) override {
    auto named = [&](const LocalAccelerator& one) { return ToString(one.guid) == request.guid(); };
    auto accelerator = std::find_if(desired_.begin(), desired_.end(), named);
    if (accelerator == desired_.end())
      return absl::NotFoundError("not an accelerator of this node");
    ASSIGN_OR_RETURN(Driver::Settings settings, ToSettings(request.config()));
    std::optional<Driver::Secret> secret;
    if (request.has_secret()) secret = {request.secret().key_id(), request.secret().secret()};
    std::lock_guard lock(mutex_);
    if (takes_domain_id_) settings.domain_id = domain_id_;
    return driver_->Set(accelerator->guid, settings, secret);
  }

  Instruments* instruments() override { return instruments_.get(); }

 private:
  absl::Status Connect() {
    ASSIGN_OR_RETURN(driver_events_, Driver::OpenSocket());
    RETURN_IF_ERROR(driver_events_->Subscribe(UALINK_GENL_MCGRP_MONITOR));
    link_events_ = UniqueFd(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
    sockaddr_nl links = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
    if (bind(link_events_.get(), reinterpret_cast<sockaddr*>(&links), sizeof links) != 0) {
      return absl::ErrnoToStatus(errno, "cannot follow network devices");
    }
    std::lock_guard lock(mutex_);
    ASSIGN_OR_RETURN(driver_, Driver::Open());
    can_encrypt_ = Knows(*driver_, {.encryption = Driver::Keys()});
    can_use_udp_ = Knows(*driver_, {.encapsulation = UALINK_ENCAPSULATION_UDP});
    takes_domain_id_ = Knows(*driver_, {.domain_id = domain_id_});
    return absl::OkStatus();
  }

  // Writes only what is missing, so a restart changes nothing. Gives the first error, after
  // doing what it can for the other accelerators.
  absl::Status Provision() {
    std::lock_guard lock(mutex_);
    ASSIGN_OR_RETURN(auto present, driver_->List());
    if (observe_only_) return absl::OkStatus();
    absl::Status first_error;
    for (const LocalAccelerator& desired : desired_) {
      const Driver::Accelerator* device = Find(present, desired.guid);
      absl::Status status = device ? CheckShape(desired, *device) : Create(desired);
      first_error.Update(status);
      if (!status.ok()) continue;
      for (uint32_t port = 0; port < desired.ports.size(); ++port) {
        if (!device || device->links[port].name != desired.ports[port]) Bind(desired, port);
      }
    }
    return first_error;
  }

  static absl::Status CheckShape(const LocalAccelerator& desired,
                                 const Driver::Accelerator& device) {
    if (device.stations == desired.stations() && device.links.size() == desired.ports.size()) {
      return absl::OkStatus();
    }
    return absl::FailedPreconditionError(fmt::format(
        "accelerator {} runs with {} stations of {} ports, but the configuration has {} of {}; "
        "undo that change, or stop its jobs and reload ualink_eth",
        ToString(desired.guid), device.stations, device.ports_per_station, desired.stations(),
        desired.ports_per_station));
  }

  absl::Status Create(const LocalAccelerator& desired) {
    absl::Status status =
        driver_->Create(desired.guid, desired.stations(), desired.ports_per_station);
    if (status.ok()) return status;
    return {status.code(),
            fmt::format("cannot create accelerator {}: {}; {}", ToString(desired.guid), status,
                        absl::IsPermissionDenied(status) ? "run with CAP_NET_ADMIN"
                                                         : "check that ualink_eth is loaded")};
  }

  // One bad port leaves the others working.
  void Bind(const LocalAccelerator& accelerator, uint32_t port) {
    const std::string& name = accelerator.ports[port];
    uint32_t ifindex = if_nametoindex(name.c_str());
    absl::Status status = driver_->Bind(accelerator.guid, port, ifindex);
    if (ifindex == 0) status = absl::NotFoundError("no such device; it is used once it appears");
    if (status.ok()) status = SetUp(name);
    if (std::exchange(bind_results_[name], status) != status && !status.ok()) {
      LogEntry(Severity::kWarning, messages::kPortUnusable,
               fmt::format("port {} of accelerator {}: {}: {}", port, ToString(accelerator.guid),
                           name, status),
               {{"GUID", ToString(accelerator.guid)}, {"PORT", name}});
    }
  }

  void Follow() {
    absl::Status status;
    for (;;) {
      pollfd fds[] = {{.fd = stop_.fd(), .events = POLLIN},
                      {.fd = driver_events_->fd(), .events = POLLIN},
                      {.fd = link_events_.get(), .events = POLLIN}};
      if (status.ok()) TEMP_FAILURE_RETRY(poll(fds, std::size(fds), -1));
      // The pause gathers a burst of link changes.
      if (stop_.WaitFor(status.ok() ? 20ms : 1s)) return;
      DiscardNotifications(driver_events_->fd());
      DiscardNotifications(link_events_.get());

      // A reloaded driver has a new netlink family.
      absl::Status next = status.ok() ? status : Connect();
      if (next.ok()) next = Provision();
      if (std::exchange(status, next) != next && !next.ok()) {
        LogEntry(Severity::kError, messages::kDriverFailed, ToStd(next.message()));
      }
      on_change_();
    }
  }

  node::v1::Accelerator Describe(uint32_t index, const Driver::Accelerator& device) {
    const LocalAccelerator& desired = desired_[index];
    node::v1::Accelerator accelerator;
    accelerator.set_guid(ToString(device.guid));
    accelerator.set_index(index);
    accelerator.set_memory_bytes(desired.memory_bytes);
    accelerator.set_open_windows(device.windows);
    accelerator.set_warning(WarnOfOldPeers(device.old_peers));
    if (device.settings.id) *accelerator.mutable_config() = ToConfig(device.settings);
    for (uint32_t number = 0; number < std::min(device.links.size(), desired.ports.size());
         ++number) {
      const Driver::Link& link = device.links[number];
      node::v1::Port& port = *accelerator.add_ports();
      port.set_index(number);
      port.set_station(number / device.ports_per_station);
      port.set_name(observe_only_ && !link.name.empty() ? link.name : desired.ports[number]);
      port.set_carrier(link.carrier);
      port.set_mtu(link.mtu);
      port.set_speed_mbps(SpeedMbps(link));
    }
    return accelerator;
  }

  // Asked once each time that a link comes up, since asking takes the kernel's RTNL lock.
  uint32_t SpeedMbps(const Driver::Link& link) {
    if (!link.carrier) {
      speeds_.erase(link.name);
      return 0;
    }
    auto [speed, is_new] = speeds_.try_emplace(link.name);
    if (is_new) speed->second = QuerySpeedMbps(link.name);
    return speed->second;
  }

  const std::vector<LocalAccelerator> desired_;
  const uint64_t domain_id_;
  const bool observe_only_;
  const std::function<void()> on_change_;
  const std::unique_ptr<Instruments> instruments_ = MakeUalinkInstruments();
  // Of the driver that is loaded, which may be older than this agent.
  std::atomic<bool> can_encrypt_ = false;
  std::atomic<bool> can_use_udp_ = false;

  std::mutex mutex_;
  std::optional<Driver> driver_;
  bool takes_domain_id_ = false;
  std::map<std::string, absl::Status> bind_results_;
  std::map<std::string, uint32_t> speeds_;

  // Only the watching thread uses these.
  std::optional<GenlSocket> driver_events_;
  UniqueFd link_events_;
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenUalinkBackend(const NodeConfig& config,
                                                           const std::function<void()>& on_change) {
  auto backend = std::make_unique<UalinkBackend>(config, on_change);
  RETURN_IF_ERROR(backend->Start());
  return backend;
}

}  // namespace ualink

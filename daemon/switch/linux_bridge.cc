// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/linux_bridge.h"

#include <linux/rtnetlink.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"

namespace ualink::switchd {
namespace {

// Somebody may change the bridge as fast as we read or repair it. After this many rounds, stop, and
// try again after the delay.
constexpr int kMaxRounds = 4;
constexpr int kRetryDelayMs = 1000;

}  // namespace

absl::StatusOr<std::unique_ptr<LinuxBridge>> LinuxBridge::Open(Options options) {
  ASSIGN_OR_RETURN(RouteSocket requests, RouteSocket::ForRequests());
  ASSIGN_OR_RETURN(RouteSocket events, RouteSocket::ForEvents(RTNLGRP_NEIGH));
  std::unique_ptr<LinuxBridge> bridge(
      new LinuxBridge(std::move(options), std::move(requests), std::move(events)));
  // Dumps are inconsistent while interfaces are being made in bulk, so retry until that is over.
  absl::Status synced;
  do {
    synced = bridge->SyncAndRepair();
  } while (absl::IsDataLoss(synced));
  RETURN_IF_ERROR(synced);
  RETURN_IF_ERROR(bridge->bridge_problem_);
  if (bridge->observe_only_ && bridge->bridge_index_ == 0) {
    LogWarning("there is no bridge {} to observe; if it has another name, set \"bridge\"",
               bridge->name_);
  }
  return bridge;
}

LinuxBridge::LinuxBridge(Options options, RouteSocket requests, RouteSocket events)
    : name_(std::move(options.name)),
      port_patterns_(std::move(options.port_patterns)),
      take_over_(options.take_over),
      observe_only_(options.observe_only),
      requests_(std::move(requests)),
      events_(std::move(events)) {}

absl::StatusOr<BridgeChanges> LinuxBridge::TakeChanges() {
  const absl::Status known_problem = bridge_problem_;
  const absl::Status synced = SyncAndRepair();
  if (!bridge_problem_.ok() && bridge_problem_ != known_problem) {
    LogEntry(Severity::kError, messages::kBridgeFault, ToStd(bridge_problem_.message()));
  }
  const bool needs_repair = !observe_only_ && (!bridge_secured_ || !ports_to_repair_.empty());
  if (!synced.ok() || needs_repair) retry_needed_.Signal();
  RETURN_IF_ERROR(synced);

  BridgeChanges changes;
  for (const std::string& name : std::exchange(changed_ports_, {})) {
    std::optional<Port>& port = changes.ports[name];
    if (const Interface* interface = FindPort(name)) {
      port = Port{.enabled = interface->link.enabled,
                  .carrier = interface->link.carrier,
                  .secured = IsSecuredPort(interface->link),
                  .mtu = interface->link.mtu,
                  .vlans = interface->vlans};
    }
  }
  for (const MacKey& key : std::exchange(changed_macs_, {})) {
    std::optional<std::string>& port = changes.macs[key];
    const auto mac = macs_.find(key);
    if (mac != macs_.end() && interfaces_.contains(mac->second.port)) {
      port = interfaces_.at(mac->second.port).link.name;
      // On a bridge that we manage, a learnt entry passes the port lock like a static one. So it
      // is reported as static, and the manager removes it.
      if (observe_only_ && mac->second.learnt) changes.learnt.insert(key);
    }
  }
  return changes;
}

absl::Status LinuxBridge::Apply(const std::string& port, const Action& action) {
  const Interface* interface = FindPort(port);
  if (interface == nullptr) return absl::NotFoundError("the port is gone");
  return requests_.Request(Encode(interface->link.index, action));
}

absl::StatusOr<std::map<std::string, Counters>> LinuxBridge::ReadCounters() {
  std::map<std::string, Counters> counters;
  const absl::Status status = requests_.Request(DumpLinks(), [&](nlmsghdr& message) {
    const std::optional<Link> link = ParseLink(message);
    if (link && IsPort(*link)) counters[link->name] = link->counters;
  });
  // A torn dump may lack a port, but what it has is right.
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  return counters;
}

bool LinuxBridge::WaitForWork(int stop_fd) const {
  std::array<pollfd, 3> fds = {
      {{stop_fd, POLLIN, 0}, {events_.fd(), POLLIN, 0}, {retry_needed_.fd(), POLLIN, 0}}};
  TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), -1));
  if (fds[2].revents != 0) {
    retry_needed_.Clear();
    TEMP_FAILURE_RETRY(poll(fds.data(), 2, kRetryDelayMs));
  }
  return fds[0].revents == 0;
}

// The kernel queues a write's events before it acknowledges the write, so each round sees what
// the one before it did.
absl::Status LinuxBridge::SyncAndRepair() {
  RETURN_IF_ERROR(ProcessEvents());
  if (observe_only_) return absl::OkStatus();
  for (int round = 0; round < kMaxRounds; ++round) {
    if (!bridge_secured_) {
      RepairBridge();
    } else if (!ports_to_repair_.empty()) {
      for (const int index : ports_to_repair_) RepairPort(interfaces_.at(index));
    } else {
      break;
    }
    RETURN_IF_ERROR(ProcessEvents());
  }
  if (bridge_secured_) bridge_problem_ = absl::OkStatus();
  return absl::OkStatus();
}

absl::Status LinuxBridge::ProcessEvents() {
  for (int round = 0;; ++round) {
    const bool complete = events_.Drain([&](nlmsghdr& message) {
      // The kernel dumps MACs by their position, so a deletion meanwhile can hide another entry.
      if (round > 0 && message.nlmsg_type == RTM_DELNEIGH && ParseFdbEntry(message)) stale_ = true;
      OnMessage(message);
    });
    if (!complete && !std::exchange(stale_, true)) {
      LogInfo("missed some of the kernel's events; reading bridge {} again", name_);
    }
    if (!stale_) return absl::OkStatus();
    if (round == kMaxRounds) {
      return absl::DataLossError(fmt::format("bridge {} changes too fast to be read", name_));
    }
    const absl::Status status = Resync();
    stale_ = !status.ok();
    if (!absl::IsDataLoss(status)) RETURN_IF_ERROR(status);
  }
}

absl::Status LinuxBridge::Resync() {
  for (const auto& [name, index] : index_by_name_) changed_ports_.insert(name);
  for (const auto& [key, entry] : macs_) changed_macs_.insert(key);
  bridge_index_ = 0;
  bridge_secured_ = false;
  interfaces_.clear();
  index_by_name_.clear();
  macs_.clear();
  ports_to_repair_.clear();

  const auto on_message = [this](nlmsghdr& message) { OnMessage(message); };
  RETURN_IF_ERROR(requests_.Request(DumpLinks(), on_message));
  if (bridge_index_ != 0 && !MayUseBridge()) {
    bridge_index_ = 0;
    bridge_secured_ = false;
  }
  accepted_bridge_index_ = bridge_index_;
  // Some ports came before their bridge.
  for (auto& [index, interface] : interfaces_) UpdateRepairList(interface);
  if (bridge_index_ == 0) return absl::OkStatus();
  RETURN_IF_ERROR(requests_.Request(DumpBridgePorts(), on_message));
  return requests_.Request(DumpFdb(bridge_index_), on_message);
}

void LinuxBridge::OnMessage(nlmsghdr& message) {
  if (std::optional<Link> link = ParseLink(message)) {
    OnLink(*std::move(link), message.nlmsg_type == RTM_DELLINK);
  } else if (std::optional<BridgePort> port = ParseBridgePort(message)) {
    OnBridgePort(*std::move(port));
  } else if (const std::optional<FdbEntry> entry = ParseFdbEntry(message)) {
    OnFdbEntry(*entry, message.nlmsg_type == RTM_DELNEIGH);
  }
}

void LinuxBridge::OnLink(Link link, bool deleted) {
  const bool is_our_bridge = link.is_bridge && link.name == name_ && !deleted;
  if (is_our_bridge || link.index == bridge_index_) {
    const int index = is_our_bridge ? link.index : 0;
    const bool secured = is_our_bridge && link.secured;
    // Read everything again: a change of the bridge's default VLAN alters ports without an event.
    if (index != bridge_index_ || secured != bridge_secured_ || observe_only_) stale_ = true;
    bridge_index_ = index;
    bridge_secured_ = secured;
  }

  Interface& interface = interfaces_[link.index];
  // MACs are reported by their port's name, and get no event when that changes.
  if (interface.link.index != 0 && interface.link.name != link.name) stale_ = true;
  changed_ports_.insert(link.name);
  if (deleted) {
    index_by_name_.erase(link.name);
    ports_to_repair_.erase(link.index);
    interfaces_.erase(link.index);
    return;
  }
  if (interface.link.master != link.master) interface.vlans.clear();
  index_by_name_[link.name] = link.index;
  interface.link = std::move(link);
  UpdateRepairList(interface);
}

void LinuxBridge::OnBridgePort(BridgePort port) {
  const auto known = interfaces_.find(port.index);
  if (known == interfaces_.end() || known->second.link.is_bridge) return;
  Interface& interface = known->second;
  interface.vlans = std::move(port.vlans);
  interface.link.secured = port.secured.value_or(interface.link.secured);
  changed_ports_.insert(interface.link.name);
  UpdateRepairList(interface);
}

void LinuxBridge::OnFdbEntry(const FdbEntry& entry, bool deleted) {
  if (bridge_index_ == 0 || entry.bridge != bridge_index_) return;
  if (entry.forwards && !deleted) {
    macs_[entry.key] = entry;
  } else if (macs_.erase(entry.key) == 0) {
    return;
  }
  changed_macs_.insert(entry.key);
}

void LinuxBridge::UpdateRepairList(Interface& interface) {
  const Link& link = interface.link;
  if (!IsSecuredPort(link) && (IsPort(link) || FitsPattern(link))) {
    ports_to_repair_.insert(link.index);
  } else {
    ports_to_repair_.erase(link.index);
    interface.warning.clear();
  }
}

bool LinuxBridge::MayUseBridge() const {
  const Link& bridge = interfaces_.at(bridge_index_).link;
  if (take_over_ || observe_only_ || bridge.marked || bridge.index == accepted_bridge_index_) {
    return true;
  }
  // Ours can lack the mark: an older version made it, or the agent died just after making it. It
  // then has our settings throughout, and there is nothing to overwrite.
  return bridge.secured && std::ranges::all_of(interfaces_, [&](const auto& entry) {
           const Link& link = entry.second.link;
           return link.master != bridge.index || link.secured;
         });
}

absl::Status LinuxBridge::CreateBridge() {
  RETURN_IF_ERROR(requests_.Request(NewBridge(name_)));
  return requests_.Request(MarkBridge(name_));
}

void LinuxBridge::RepairBridge() {
  if (bridge_index_ == 0 && index_by_name_.contains(name_)) {
    bridge_problem_ = absl::FailedPreconditionError(
        interfaces_.at(index_by_name_.at(name_)).link.is_bridge
            ? fmt::format(
                  "bridge {0} exists, and ualswitchd did not make it; set \"bridge\" to a new "
                  "name, or to {0} to take it over and lock all its ports",
                  name_)
            : fmt::format(
                  "interface {} is not a bridge; give \"bridge\" another name in the configuration",
                  name_));
    return;
  }
  const absl::Status status =
      bridge_index_ == 0 ? CreateBridge() : requests_.Request(SecureBridge(bridge_index_));
  if (status.ok()) {
    if (bridge_index_ == 0) {
      LogInfo("created bridge {}", name_);
    } else {
      LogEntry(Severity::kWarning, messages::kBridgeRepaired,
               "restored the settings of bridge " + name_);
    }
    stale_ = true;
    return;
  }
  bridge_problem_ = absl::FailedPreconditionError(
      fmt::format("cannot set up bridge {}: {}; {}", name_, status,
                  absl::IsPermissionDenied(status)
                      ? "run ualswitchd with CAP_NET_ADMIN"
                      : "the kernel needs CONFIG_BRIDGE and CONFIG_BRIDGE_VLAN_FILTERING"));
}

void LinuxBridge::RepairPort(Interface& port) {
  const Link& link = port.link;
  absl::Status status;
  if (link.master == 0) {
    status = requests_.Request(Enslave(link.index, bridge_index_));
  } else if (link.master != bridge_index_) {
    status = absl::FailedPreconditionError(
        "it has another master; release it, or leave it out of \"ports\"");
  }
  if (status.ok()) status = requests_.Request(SecurePort(link.index));

  std::string warning;
  if (!status.ok()) {
    warning = fmt::format("cannot use port {}: {}", link.name, status);
  } else if (link.master != 0) {
    warning = fmt::format("port {} was unlocked, learning or flooding; reset it", link.name);
  }
  if (std::exchange(port.warning, warning) != warning && !warning.empty()) {
    LogEntry(Severity::kWarning, status.ok() ? messages::kBridgeRepaired : messages::kPortUnusable,
             warning, {{"PORT", link.name}});
  }
}

bool LinuxBridge::FitsPattern(const Link& link) const { return link.Fits(port_patterns_); }

bool LinuxBridge::IsPort(const Link& link) const {
  return link.master == 0 ? FitsPattern(link) : link.master == bridge_index_;
}

bool LinuxBridge::IsSecuredPort(const Link& link) const {
  return bridge_secured_ && link.master == bridge_index_ && link.secured;
}

const LinuxBridge::Interface* LinuxBridge::FindPort(const std::string& name) const {
  const auto index = index_by_name_.find(name);
  if (index == index_by_name_.end()) return nullptr;
  const auto interface = interfaces_.find(index->second);
  if (interface == interfaces_.end() || !IsPort(interface->second.link)) return nullptr;
  return &interface->second;
}

}  // namespace ualink::switchd

// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/marks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/ethtool.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <set>

#include "absl/strings/numbers.h"
#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/wakeup.h"
#include "daemon/switch/bridge_netlink.h"
#include "daemon/switch/marks_port.h"
#include "daemon/switch/route_socket.h"

// marks.bpf.c, compiled.
extern "C" const unsigned char marks_bpf[];
extern "C" const size_t marks_bpf_bytes;

namespace ualink::switchd {
namespace {

// Fixed, so that a new agent replaces the old one's filter in one step.
constexpr uint32_t kFilterHandle = 1, kFilterPriority = 85;
// Between looks at the real queues, and between tries after a failed dump.
constexpr int kMarksIntervalMs = 250;

// Bytes a second, or zero if unknown. Any socket takes the ioctl.
uint64_t LinkRate(int socket, const std::string& name) {
  ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
  ifreq request = {};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (ioctl(socket, SIOCETHTOOL, &request) != 0) return 0;
  const uint32_t megabits = ethtool_cmd_speed(&settings);
  return megabits == static_cast<uint32_t>(SPEED_UNKNOWN) ? 0 : uint64_t{megabits} * 1'000'000 / 8;
}

// Bytes a second, or zero if the qdisc is not a token bucket.
uint64_t ShaperRate(nlmsghdr& qdisc) {
  const nlattr* kind = nlmsg_find_attr(&qdisc, sizeof(tcmsg), TCA_KIND);
  const nlattr* options = nlmsg_find_attr(&qdisc, sizeof(tcmsg), TCA_OPTIONS);
  if (kind == nullptr || options == nullptr || nla_strcmp(kind, "tbf") != 0) return 0;
  const auto find = [&](int type) {
    return nla_find(static_cast<const nlattr*>(nla_data(options)), nla_len(options), type);
  };
  if (const nlattr* large = find(TCA_TBF_RATE64)) return nla_get_u64(large);
  tc_tbf_qopt parameters = {};
  nla_memcpy(&parameters, find(TCA_TBF_PARMS), sizeof(parameters));
  return parameters.rate.rate;
}

// What netem holds is meant as a cable's delay.
bool IsQueue(const nlattr* kind) {
  return kind != nullptr &&
         std::ranges::none_of(std::array{"noop", "noqueue", "netem"},
                              [&](const char* name) { return nla_strcmp(kind, name) == 0; });
}

// The number that ends the port's name, as far as it fits.
uint32_t LocatorOf(const std::string& name) {
  uint32_t number = 0;
  const bool has_one =
      absl::SimpleAtoi(name.substr(name.find_last_not_of("0123456789") + 1), &number);
  return has_one ? number % kSignalLocators : 0;
}

// An error in the rate adds up for as long as the port is busy. One that is a little too low finds
// a queue early, and one too high would never find it.
uint64_t TicksPerByte(uint64_t bytes_per_second) {
  constexpr uint64_t kTicksPerSecond = uint64_t{1'000'000'000} * kTicksPerNanosecond;
  return (kTicksPerSecond + kTicksPerSecond / 256) / bytes_per_second + 1;
}

class PortMarker {
 public:
  explicit PortMarker(const Config& config)
      : patterns_(config.port_patterns), mark_above_bytes_(config.mark_above_bytes) {}

  absl::Status Run(const std::stop_token& stop) {
    if (mark_above_bytes_ > 0) RETURN_IF_ERROR(Load());
    ASSIGN_OR_RETURN(RouteSocket requests, RouteSocket::ForRequests());
    ASSIGN_OR_RETURN(RouteSocket events, RouteSocket::ForEvents(RTNLGRP_TC));
    Wakeup stopped;
    const std::stop_callback wake(stop, [&] { stopped.Signal(); });
    std::array<pollfd, 2> fds = {{{stopped.fd(), POLLIN, 0}, {events.fd(), POLLIN, 0}}};
    for (bool current = false; !stop.stop_requested();) {
      current &= events.Drain([this](nlmsghdr& message) { OnMessage(message); });
      if (!current) current = ReadAll(requests).ok();
      if (current) ApplyChanges(requests.fd());
      const int timeout = !current || HasQueues() ? kMarksIntervalMs : -1;
      if (TEMP_FAILURE_RETRY(poll(fds.data(), current ? 2 : 1, timeout)) == 0 && current) {
        current = Dump(requests, DumpQdiscs()).ok();
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Interface {
    Link link;
    uint64_t shaper_rate = 0;
    bool has_queue = false;  // Its root qdisc can hold frames.
    bool has_hook = false;
    bool has_filter = false;  // Of this process.
    MarkedPort told = {};
  };

  absl::Status Load() {
    // It would tell of each section that it skips, and of every hook that is there already.
    libbpf_set_print(nullptr);
    object_.reset(bpf_object__open_mem(marks_bpf, marks_bpf_bytes, nullptr));
    if (!object_ || bpf_object__load(object_.get()) != 0) {
      return absl::ErrnoToStatus(
          errno, errno == EPERM ? "it needs CAP_BPF" : "the kernel refuses the BPF program");
    }
    program_ = bpf_program__fd(bpf_object__next_program(object_.get(), nullptr));
    map_ = bpf_object__find_map_fd_by_name(object_.get(), "ports");
    return absl::OkStatus();
  }

  absl::Status ReadAll(RouteSocket& requests) {
    for (auto& [index, interface] : interfaces_) {
      interface = {.told = interface.told};
      changed_.insert(index);
    }
    RETURN_IF_ERROR(Dump(requests, DumpLinks()));
    return Dump(requests, DumpQdiscs());
  }

  absl::Status Dump(RouteSocket& requests, const NlMessage& request) {
    return requests.Request(request, [this](nlmsghdr& message) { OnMessage(message); });
  }

  bool HasQueues() const {
    return std::ranges::any_of(interfaces_, [](const auto& entry) {
      return entry.second.has_queue && entry.second.told.ticks_per_byte > 0;
    });
  }

  void OnMessage(nlmsghdr& message) {
    if (std::optional<Link> link = ParseLink(message)) {
      changed_.insert(link->index);
      Interface& interface = interfaces_[link->index];
      interface.has_queue = IsQueue(nlmsg_find_attr(&message, sizeof(ifinfomsg), IFLA_QDISC));
      interface.link = message.nlmsg_type == RTM_DELLINK ? Link() : *std::move(link);
    } else if (const std::optional<BridgePort> port = ParseBridgePort(message)) {
      // Only the bridge tells that a port has been locked.
      if (!port->secured || !interfaces_.contains(port->index)) return;
      bool& secured = interfaces_.at(port->index).link.secured;
      if (std::exchange(secured, *port->secured) != *port->secured) changed_.insert(port->index);
    } else if (message.nlmsg_type == RTM_NEWQDISC || message.nlmsg_type == RTM_DELQDISC) {
      OnQdisc(message, message.nlmsg_type == RTM_NEWQDISC);
    }
  }

  void OnQdisc(nlmsghdr& message, bool exists) {
    if (nlmsg_valid_hdr(&message, sizeof(tcmsg)) == 0) return;
    const auto* qdisc = static_cast<const tcmsg*>(nlmsg_data(&message));
    const int index = qdisc->tcm_ifindex;
    if (!interfaces_.contains(index)) return;
    Interface& interface = interfaces_.at(index);
    if (qdisc->tcm_parent == TC_H_CLSACT) {
      interface.has_hook = exists;
      interface.has_filter &= exists;
      if (!exists) changed_.insert(index);
    } else if (qdisc->tcm_parent == TC_H_ROOT) {
      const uint64_t rate = exists ? ShaperRate(message) : 0;
      if (std::exchange(interface.shaper_rate, rate) != rate) changed_.insert(index);
      // The default that replaces a deleted one comes with no event, so the next look must tell.
      interface.has_queue = !exists || IsQueue(nlmsg_find_attr(&message, sizeof(tcmsg), TCA_KIND));
      tc_stats statistics = {};
      nla_memcpy(&statistics, nlmsg_find_attr(&message, sizeof(tcmsg), TCA_STATS),
                 sizeof(statistics));
      if (exists && interface.has_queue) CatchUp(index, statistics.backlog);
    }
  }

  // The program's queue falls short of the real one after a restart, and whenever the port has sent
  // more slowly than it should. One that is too long puts itself right, as senders back off.
  void CatchUp(int index, uint32_t backlog) const {
    MarkedPort port = {};
    if (backlog < kSignalBandBytes || bpf_map_lookup_elem(map_, &index, &port) != 0) return;
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    const uint64_t ticks = static_cast<uint64_t>(now.count()) * kTicksPerNanosecond;
    const uint64_t real = std::min<uint64_t>(backlog, kDeepestQueue);
    if (BytesAhead(&port, ticks) >= real) return;
    port.idle_at = ticks + real * port.ticks_per_byte;
    bpf_map_update_elem(map_, &index, &port, BPF_EXIST);
  }

  void ApplyChanges(int socket) {
    for (const int index : std::exchange(changed_, {})) {
      Interface& interface = interfaces_.at(index);
      const Link& link = interface.link;
      if (!link.secured || !link.Fits(patterns_)) {
        Forget(index, interface);
        if (link.index == 0) interfaces_.erase(index);
      } else if (mark_above_bytes_ == 0) {
        if (interface.has_hook) Detach(index);
      } else if (link.carrier) {
        Report(link, Mark(interface, LinkRate(socket, link.name)));
      }
    }
  }

  // A port can go between its event and our answer. One warning stands for all ports.
  void Report(const Link& link, const absl::Status& status) {
    if (status.ok() || if_nametoindex(link.name.c_str()) == 0) return;
    if (std::exchange(last_error_, status) == status) return;
    LogWarning("port {} marks no congestion: {}", link.name, status);
  }

  absl::Status Mark(Interface& port, uint64_t link_rate) {
    const int index = port.link.index;
    const uint64_t rate = link_rate == 0 || port.shaper_rate == 0
                              ? std::max(link_rate, port.shaper_rate)
                              : std::min(link_rate, port.shaper_rate);
    if (rate == 0) {
      Forget(index, port);
      return absl::UnavailableError("its speed is unknown; give it a tbf qdisc of its rate");
    }
    const MarkedPort wanted = {.ticks_per_byte = TicksPerByte(rate),
                               .mark_above_bytes = mark_above_bytes_,
                               .mtu = port.link.mtu,
                               .locator = LocatorOf(port.link.name)};
    // A write also empties the program's queue.
    if (wanted.ticks_per_byte != port.told.ticks_per_byte || wanted.mtu != port.told.mtu ||
        wanted.locator != port.told.locator) {
      if (bpf_map_update_elem(map_, &index, &wanted, BPF_ANY) != 0) {
        return absl::ErrnoToStatus(errno, "cannot store its rate");
      }
      port.told = wanted;
    }
    if (!port.has_filter) RETURN_IF_ERROR(Attach(index, port.has_hook));
    port.has_filter = true;
    return absl::OkStatus();
  }

  // The program lets the frames of a port that it does not know pass as they are.
  void Forget(int index, Interface& interface) const {
    if (std::exchange(interface.told, {}).ticks_per_byte > 0) bpf_map_delete_elem(map_, &index);
  }

  static bpf_tc_hook HookOf(int index) {
    LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = index, .attach_point = BPF_TC_EGRESS);
    return hook;
  }

  // The hook stands beside the port's root qdisc, which stays the operator's.
  absl::Status Attach(int index, bool has_hook) const {
    bpf_tc_hook hook = HookOf(index);
    LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = program_, .flags = BPF_TC_F_REPLACE,
                .handle = kFilterHandle, .priority = kFilterPriority);
    if ((!has_hook && bpf_tc_hook_create(&hook) != 0 && errno != EEXIST) ||
        bpf_tc_attach(&hook, &filter) != 0) {
      return absl::ErrnoToStatus(errno, "cannot attach a BPF filter to a clsact qdisc");
    }
    return absl::OkStatus();
  }

  static void Detach(int index) {
    const bpf_tc_hook hook = HookOf(index);
    LIBBPF_OPTS(bpf_tc_opts, filter, .handle = kFilterHandle, .priority = kFilterPriority);
    bpf_tc_detach(&hook, &filter);
  }

  const std::vector<std::string> patterns_;
  const uint32_t mark_above_bytes_;
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_{nullptr, bpf_object__close};
  int program_ = -1;
  int map_ = -1;
  std::map<int, Interface> interfaces_;
  std::set<int> changed_;
  absl::Status last_error_;
};

}  // namespace

std::jthread KeepPortsMarking(const Config& config) {
  return std::jthread([config](const std::stop_token& stop) {
    const absl::Status status = PortMarker(config).Run(stop);
    if (!status.ok()) LogWarning("no port marks congestion: {}", status);
  });
}

}  // namespace ualink::switchd

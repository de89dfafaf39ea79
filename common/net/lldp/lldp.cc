// SPDX-License-Identifier: Apache-2.0
#include "common/net/lldp/lldp.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "common/domain/lldp_ids.h"
#include "common/net/lldp/lldpd_client.h"

namespace ualink {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kBurstWindow = 200ms;
constexpr auto kGreetingDelay = 2s;
constexpr auto kRetryDelay = 1s;

std::string Text(lldpctl_atom_t* atom, lldpctl_key_t key) {
  const char* text = atom ? lldpctl_atom_get_str(atom, key) : nullptr;
  return std::string(std::string_view(text ? text : "").substr(0, 255));
}

LldpNeighbor ReadNeighbor(lldpctl_atom_t* port) {
  LldpNeighbor neighbor = {.chassis_id = Text(port, lldpctl_k_chassis_id),
                           .port_id = Text(port, lldpctl_k_port_id),
                           .system_name = Text(port, lldpctl_k_chassis_name)};
  LldpAtom addresses(lldpctl_atom_get(port, lldpctl_k_chassis_mgmt));
  lldpctl_atom_t* address;
  lldpctl_atom_foreach(addresses.get(), address) {
    if (neighbor.management_address.empty()) {
      neighbor.management_address = Text(address, lldpctl_k_mgmt_ip);
    }
  }
  return neighbor;
}

// One connection to lldpd, and the neighbours learnt over it.
class Session {
 public:
  // Returns when contact is lost, or `stop` is signalled.
  absl::Status Run(const std::string& socket_path, const Wakeup& stop,
                   const LldpWatcher::Callback& publish) {
    ASSIGN_OR_RETURN(queries_, LldpdClient::Connect(socket_path, stop.fd()));
    ASSIGN_OR_RETURN(auto notifications, LldpdClient::Connect(socket_path, stop.fd()));
    // Subscribe before listing, so that no change falls between the two.
    if (lldpctl_watch_callback2(notifications->get(), OnChange, this) < 0) {
      return notifications->LastError();
    }
    RETURN_IF_ERROR(ListNeighbors());
    publish_at_ = Clock::now();

    for (;;) {
      if (IsDue(publish_at_)) {
        ASSIGN_OR_RETURN(LldpState state, State());
        publish(state);
      }
      if (IsDue(greet_at_)) RETURN_IF_ERROR(queries_->TransmitNow());
      RETURN_IF_ERROR(notifications->ReceiveNotifications(TimeToNextDeadline()));
    }
  }

 private:
  struct Heard {
    LldpNeighbor neighbor;
    long since;
  };
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  static bool IsDue(Clock::time_point& deadline) {
    if (deadline > Clock::now()) return false;
    deadline = kNever;
    return true;
  }

  std::chrono::milliseconds TimeToNextDeadline() const {
    Clock::time_point next = std::min(publish_at_, greet_at_);
    if (next == kNever) return -1ms;
    return std::max(0ms, std::chrono::ceil<std::chrono::milliseconds>(next - Clock::now()));
  }

  static void OnChange(lldpctl_change_t change, lldpctl_atom_t* interface, lldpctl_atom_t* port,
                       void* self) {
    static_cast<Session*>(self)->Record(change, Text(interface, lldpctl_k_interface_name), port);
  }

  void Record(lldpctl_change_t change, const std::string& interface, lldpctl_atom_t* port) {
    LldpNeighbor neighbor = ReadNeighbor(port);
    std::vector<Heard>& heard = heard_[interface];
    const auto known = std::ranges::find_if(heard, [&](const Heard& old) {
      return old.neighbor.chassis_id == neighbor.chassis_id &&
             old.neighbor.port_id == neighbor.port_id;
    });
    if (change == lldpctl_c_deleted) {
      if (known != heard.end()) heard.erase(known);
    } else if (known != heard.end()) {
      known->neighbor = std::move(neighbor);
    } else {
      const long since = lldpctl_atom_get_int(port, lldpctl_k_port_age);
      heard.insert(std::ranges::upper_bound(heard, since, {}, &Heard::since),
                   {std::move(neighbor), since});
    }
    if (heard.empty()) heard_.erase(interface);

    publish_at_ = std::min(publish_at_, Clock::now() + kBurstWindow);
    // A new neighbour may have missed our last frame, and lldpd would let it wait 30 s.
    if (change == lldpctl_c_added) greet_at_ = std::min(greet_at_, Clock::now() + kGreetingDelay);
  }

  absl::Status ListNeighbors() {
    LldpAtom interfaces(lldpctl_get_interfaces(queries_->get()));
    if (!interfaces) return queries_->LastError();
    lldpctl_atom_t* interface;
    lldpctl_atom_foreach(interfaces.get(), interface) {
      LldpAtom local_port(lldpctl_get_port(interface));
      if (!local_port) continue;  // gone since the list was made
      LldpAtom neighbors(lldpctl_atom_get(local_port.get(), lldpctl_k_port_neighbors));
      lldpctl_atom_t* port;
      lldpctl_atom_foreach(neighbors.get(), port) {
        Record(lldpctl_c_added, Text(interface, lldpctl_k_interface_name), port);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<LldpState> State() const {
    LldpAtom chassis(lldpctl_get_local_chassis(queries_->get()));
    if (!chassis) return queries_->LastError();
    NeighborsByPort all;
    for (const auto& [interface, heard] : heard_) {
      for (const Heard& one : heard) all[interface].push_back(one.neighbor);
    }
    return LldpState{Text(chassis.get(), lldpctl_k_chassis_id), SelectNeighbors(std::move(all))};
  }

  std::unique_ptr<LldpdClient> queries_;
  std::map<std::string, std::vector<Heard>> heard_;  // Oldest first. lldpd bounds it.
  Clock::time_point publish_at_ = kNever;
  Clock::time_point greet_at_ = kNever;
};

void Follow(const std::string& socket_path, const Wakeup& stop,
            const LldpWatcher::Callback& callback) {
  std::optional<LldpState> published;
  bool warned = false;
  auto publish = [&](const LldpState& state) {
    if (std::exchange(warned, false)) LogInfo("lldpd answers again");
    if (std::exchange(published, state) != state) callback(state);
  };
  for (;;) {
    absl::Status lost = Session().Run(socket_path, stop, publish);
    if (stop.WaitFor(kRetryDelay)) return;
    if (!std::exchange(warned, true)) {
      LogEntry(Severity::kWarning, messages::kLldpdLost,
               fmt::format("{}; no new link is discovered until lldpd runs", lost));
    }
  }
}

}  // namespace

NeighborsByPort SelectNeighbors(NeighborsByPort heard) {
  std::map<std::pair<std::string, std::string>, int> listeners;
  for (const auto& [port, neighbors] : heard) {
    for (const LldpNeighbor& one : neighbors) ++listeners[{one.chassis_id, one.port_id}];
  }
  for (auto& [port, neighbors] : heard) {
    std::ranges::stable_sort(neighbors, {}, [&](const LldpNeighbor& one) {
      return std::tuple(one.system_name.empty(), IsMacId(one.port_id),
                        listeners.at({one.chassis_id, one.port_id}) > 1);
    });
    neighbors.resize(std::min(neighbors.size(), kMaxNeighbors));
  }
  return heard;
}

LldpWatcher::LldpWatcher(std::string socket_path, Callback callback)
    : thread_(Follow, std::move(socket_path), std::cref(stop_), std::move(callback)) {}

LldpWatcher::~LldpWatcher() {
  stop_.Signal();
  thread_.join();
}

}  // namespace ualink

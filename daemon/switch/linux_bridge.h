// SPDX-License-Identifier: Apache-2.0
//
// The Bridge of a real machine, programmed over rtnetlink.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/base/wakeup.h"
#include "daemon/switch/bridge.h"
#include "daemon/switch/bridge_netlink.h"
#include "daemon/switch/route_socket.h"

namespace ualink::switchd {

// A VLAN-filtering Linux bridge. This keeps a copy of its state, updated from netlink events.
// TakeChanges() also repairs any setting that would forward frames without a static entry; where
// nothing is wrong, it writes nothing. With `observe_only` it writes nothing at all.
//
// Its ports are the Ethernet interfaces that fit a pattern and have no other master, and whatever
// else somebody has put in the bridge, since that could otherwise send into any VLAN unseen.
class LinuxBridge final : public Bridge {
 public:
  struct Options {
    std::string name;
    std::vector<std::string> port_patterns;
    // Without it, a bridge of that name that somebody else made is an error, and stays as it is.
    bool take_over = false;
    bool observe_only = false;
  };

  static absl::StatusOr<std::unique_ptr<LinuxBridge>> Open(Options options);

  absl::StatusOr<BridgeChanges> TakeChanges() override;
  absl::Status Apply(const std::string& port, const Action& action) override;
  absl::StatusOr<std::map<std::string, Counters>> ReadCounters() override;
  bool observe_only() const override { return observe_only_; }

  // Returns true when TakeChanges() has work, and false when `stop_fd` is readable. This alone
  // may run beside the other methods.
  bool WaitForWork(int stop_fd) const;

 private:
  struct Interface {
    Link link;
    std::vector<Membership> vlans;
    std::string warning;  // the last one logged
  };

  LinuxBridge(Options options, RouteSocket requests, RouteSocket events);

  absl::Status SyncAndRepair();
  absl::Status ProcessEvents();
  absl::Status Resync();

  void OnMessage(nlmsghdr& message);
  void OnLink(Link link, bool deleted);
  void OnBridgePort(BridgePort port);
  void OnFdbEntry(const FdbEntry& entry, bool deleted);
  void UpdateRepairList(Interface& interface);

  bool MayUseBridge() const;
  absl::Status CreateBridge();
  void RepairBridge();
  void RepairPort(Interface& port);

  bool FitsPattern(const Link& link) const;
  bool IsPort(const Link& link) const;
  bool IsSecuredPort(const Link& link) const;
  const Interface* FindPort(const std::string& name) const;

  const std::string name_;
  const std::vector<std::string> port_patterns_;
  const bool take_over_;
  const bool observe_only_;
  RouteSocket requests_;
  RouteSocket events_;
  Wakeup retry_needed_;

  // A copy of the kernel's state. While `stale_`, it must be read again.
  bool stale_ = true;
  int bridge_index_ = 0;
  bool bridge_secured_ = false;
  std::map<int, Interface> interfaces_;
  std::map<std::string, int> index_by_name_;
  std::map<MacKey, FdbEntry> macs_;

  int accepted_bridge_index_ = 0;  // Once accepted, it stays ours even if its settings change.
  absl::Status bridge_problem_;
  std::set<int> ports_to_repair_;
  std::set<std::string> changed_ports_;
  std::set<MacKey> changed_macs_;
};

}  // namespace ualink::switchd

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "common/base/wakeup.h"
#include "common/domain/ids.h"
#include "common/net/rpc/manager_list.h"
#include "integrations/kubernetes/api/failure_log.h"
#include "integrations/kubernetes/controller/config.h"
#include "ualink/fabric/v1/fabric.grpc.pb.h"

namespace ualink::dra {

namespace fabric = ualink::fabric::v1;

// One rack as its manager last described it, and the calls that change it. A thread of its own
// finds the leading manager and watches it, so a rack that does not answer holds up no other. All
// else is for the controller's thread.
//
// A call that the manager refuses gives FAILED_PRECONDITION, and any other failure UNAVAILABLE.
class Rack {
 public:
  // No change is sent unless `leads` gives true.
  Rack(RackConfig config, std::function<bool()> leads, const Wakeup& changed);

  // Reads the rack again if it may have changed.
  void Refresh();

  const std::string& name() const { return config_.name; }
  // Why what follows is out of date, if it is.
  const absl::Status& contact() const { return contact_; }
  // How often it has been read.
  uint64_t reads() const { return reads_; }
  const std::map<std::string, fabric::Vpod>& vpods() const { return vpods_; }

  // Each gives null if there is none.
  const fabric::Node* FindNode(const std::string& name_in_kubernetes) const;
  const fabric::Accelerator* FindAccelerator(uint32_t id) const;
  const fabric::Vpod* FindVpod(const std::string& name) const;

  // Gives the vPod that it would make.
  absl::StatusOr<fabric::Vpod> DryRun(fabric::CreateVpodRequest request);
  // These apply only to the vPod as it was read. Leavers are cut off even if they are in use.
  absl::Status Create(const fabric::CreateVpodRequest& request);
  absl::Status Add(const fabric::Vpod& vpod, const std::vector<uint32_t>& ids);
  absl::Status Remove(const fabric::Vpod& vpod, const std::vector<uint32_t>& ids);
  absl::Status Delete(const fabric::Vpod& vpod);

 private:
  using Stub = fabric::Fabric::Stub;
  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request);
  template <typename Request, typename Response, typename Each>
  absl::Status ForEachPage(Method<Request, Response> method, Each each);
  template <typename Request, typename Response>
  absl::Status Change(Method<Request, Response> method, const Request& request);
  absl::Status Read();
  absl::Status NoAnswer(std::string_view cause) const;

  absl::Status WatchLeader(const std::stop_token& stop);
  void SetConnection(absl::StatusOr<std::shared_ptr<Stub>> connection);

  const RackConfig config_;
  const std::function<bool()> leads_;
  const Wakeup& changed_;

  absl::Status contact_;
  FailureLog log_;
  uint64_t reads_ = 0;
  std::map<NodeSlot, fabric::Node> nodes_;
  std::map<uint32_t, fabric::Accelerator> accelerators_;
  std::map<std::string, fabric::Vpod> vpods_;

  rpc::ManagerList managers_;
  std::mutex mutex_;
  absl::StatusOr<std::shared_ptr<Stub>> connection_;  // under the mutex
  std::atomic<bool> stale_ = false;
  std::jthread watcher_;
};

using Racks = std::list<Rack>;

// Some tenant's new job may have it, once it is free.
bool IsFit(const fabric::Accelerator& accelerator);

}  // namespace ualink::dra

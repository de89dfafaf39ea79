// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "common/base/address.h"

namespace grpc {
class Channel;
}

namespace ualink::rpc {

// Addresses with commas between.
absl::StatusOr<std::vector<Address>> ParseAddressList(std::string_view text);
std::string FormatAddressList(const std::vector<Address>& addresses);

// Tells a client which of a domain's managers to dial. If there are several, it watches them all
// from its first choice on, so that a leader's death need not show on the client's own connection.
// Any thread may use it.
class ManagerList {
 public:
  using Dial = std::function<absl::StatusOr<std::shared_ptr<grpc::Channel>>(const Address&)>;

  struct Choice {
    size_t index = 0;
    // Fires when any manager becomes the leader.
    std::stop_token leader_elected;
    // Fires when a manager other than this one becomes the leader.
    std::stop_token superseded;
  };

  ManagerList(std::vector<Address> addresses, Dial dial);

  const std::vector<Address>& addresses() const { return addresses_; }

  // The leader if one is known, and otherwise each in turn but for those that are silent. The first
  // choice waits a moment to hear of any.
  Choice Choose();
  // The watch's own connection if it has one, since handshakes are much of a takeover's time.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Connect(const Choice& choice);

 private:
  struct Manager {
    uint64_t term = 0;                       // In which it says that it leads.
    bool silent = true;                      // It has neither answered nor failed to.
    std::shared_ptr<grpc::Channel> channel;  // While it answers.
    std::stop_source superseded;
  };

  void Watch(const std::stop_token& stop, size_t index);
  void RecordAnswer(size_t index, uint64_t term, std::shared_ptr<grpc::Channel> channel);
  void MarkSilent(size_t index);

  const std::vector<Address> addresses_;
  const Dial dial_;
  std::mutex mutex_;
  std::condition_variable heard_;
  std::vector<Manager> managers_;
  std::optional<size_t> leader_;
  size_t turn_ = 0;
  std::stop_source leader_elected_;
  std::vector<std::jthread> watchers_;
};

}  // namespace ualink::rpc

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/client.h"
#include "common/domain/scheduler_names.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {

// The acceptance test's own vPod, and the one tray that it may have drained. The vPod's labels say
// who made it and which tray that is, so a later run can undo all that a killed one left.
class TrialVpod {
 public:
  static constexpr const char* kName = kTestVpodName;

  explicit TrialVpod(Client& client) : client_(client) {}

  // Undoes what an earlier run left, and tells whether there was any. It is an error if that run
  // may still be going on, unless `take_over`.
  absl::StatusOr<bool> CleanUpLeftovers(bool take_over);

  // These return once the devices have confirmed.
  // It may use the parts in `tested`, which stay drained for all others.
  absl::Status Create(const std::vector<uint32_t>& accelerators,
                      const std::vector<fabric::v1::Part>& tested = {});
  // Tests these nodes, drained or not. One that is alone gets a free node as its far end, if there
  // is any. Gives the members.
  absl::StatusOr<std::vector<uint32_t>> CreateOnNodes(const std::vector<fabric::v1::Node>& nodes);
  // Refused if any other vPod has a member.
  absl::Status Drain(const std::string& tray);
  absl::Status Undrain();
  // Undoes all of the above. It has time of its own, and goes on through an interruption.
  absl::Status Remove();

  // The names of the vPods besides this one that have members.
  absl::StatusOr<std::vector<std::string>> Tenants(std::string* etag = nullptr);

 private:
  absl::Status Undo(const fabric::v1::Vpod& vpod);

  Client& client_;
  bool may_exist_ = false;
  std::string drained_;
};

// Makes the call again, for half a minute at most, while it is refused for open windows.
absl::Status RepeatWhileBusy(const std::function<absl::Status()>& call);

}  // namespace ualink::ctl

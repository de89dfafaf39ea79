// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/ualctl/roll/drain.h"
#include "cli/ualctl/roll/probe.h"

namespace ualink::ctl {

struct RollOptions {
  fabric::v1::PartKind kind;
  std::string noun;  // "tray", "switch" or "node"
  std::string command;
  std::vector<std::string> only;  // none for all
  std::string from;
  absl::Duration part_timeout;
  absl::Duration settle;
  bool expect_restart = false;
  bool take_over = false;
};

struct RolledPart {
  fabric::v1::Part part;
  // "skipped" (it lies before the start), "pending", "done" or "failed".
  std::string state = "pending";
  // Once it is done.
  size_t links = 0;
  size_t probed_links = 0;
};

// Takes a rack's trays, switches or nodes through the operator's command, one at a time.
class Roll {
 public:
  // `say` gets a line at each step.
  Roll(Client& client, RollOptions options, std::function<void(const std::string&)> say);

  // Finds where to start, and whether each part could be drained. It changes nothing.
  absl::Status Plan();
  // Stops at the first failure. The error then says what is left drained, and how to go on.
  absl::Status Run();

  const std::string& domain() const { return domain_; }
  std::span<const RolledPart> parts() const { return parts_; }
  // The part that the roll has left drained, if any.
  std::string drained() const { return drain_.owned() ? current().part.name() : ""; }

 private:
  absl::Status ChooseParts();
  absl::Status ChooseStart(const fabric::v1::DrainedPart* left);
  absl::Status CheckStopped(const RollProgress& earlier, const std::string& part) const;
  absl::Status CheckAllCanStart();
  absl::Status CheckCanStart(const PartState& state);

  absl::Status RollPart();
  absl::Status Drain();
  absl::Status RunCommand();
  absl::Status AwaitReturn();
  absl::Status Probe();
  absl::Status Stop(const absl::Status& cause);

  // Asks until `lack` gives an empty phrase. The last phrase is the error if time runs out.
  absl::Status WaitUntil(const std::function<absl::StatusOr<std::string>()>& lack);
  absl::StatusOr<std::string> Unconfirmed();
  absl::StatusOr<std::string> Absent(const PartState& state);
  // Gives the next calls so much time, within the command's own timeout.
  void Allow(absl::Duration time);
  void Say(const std::string& what) const;
  const RolledPart& current() const { return parts_[index_]; }

  const Client& whole_;
  Client client_;
  const RollOptions options_;
  const std::function<void(const std::string&)> say_;
  RollDrain drain_;
  std::string domain_;
  std::string id_;
  std::vector<RolledPart> parts_;
  size_t index_ = 0;
  RollProgress progress_;
};

}  // namespace ualink::ctl

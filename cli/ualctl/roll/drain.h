// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "cli/ualctl/roll/part.h"
#include "cli/ualctl/roll/progress.h"

namespace ualink::ctl {

// The one drain that a roll owns. Each change checks, under the domain's etag, that the drain is
// still the roll's own. So a roll never lifts somebody else's drain, and two rolls never own one
// each.
class RollDrain {
 public:
  explicit RollDrain(Client& client) : client_(client) {}

  // The drain of any roll, of any kind of part. Null if there is none.
  static const fabric::v1::DrainedPart* Find(const fabric::v1::Status& rack);

  // Whether the manager would allow it now.
  absl::Status DryRun(const fabric::v1::Part& part);
  absl::Status Take(const fabric::v1::Part& part, const RollProgress& progress);
  // Goes on with what an earlier run left.
  void Adopt(const fabric::v1::DrainedPart& drain);
  absl::Status Save(const RollProgress& progress);
  // `unfinished` is the roll's ID, or empty after its last part.
  absl::Status Release(const std::string& unfinished);

  // Between two parts there is no drain to tell how far a roll has got, but the undrain's event
  // does. This gives the part that the roll with this ID finished last, or "" unless it is the
  // latest roll, is unfinished, and has run within a day.
  absl::StatusOr<std::string> LastReleased(const std::string& id);

  // It is, or after a timeout may be, drained by this roll.
  bool owned() const { return owned_; }

 private:
  absl::Status CheckOwner(const fabric::v1::Status& rack);
  template <typename Response, typename Request>
  absl::Status Change(Request request, const std::string& id_prefix);

  Client& client_;
  fabric::v1::Part part_;
  bool owned_ = false;
  // What the drain's reason may be: the last that was stored, and any sent since.
  std::vector<std::string> reasons_;
};

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/client.h"
#include "ualink/doctor/v1/doctor.pb.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {

// The nodes or the trays that an acceptance test is kept to, as they were at one time.
struct AcceptanceScope {
  // One of the two lists of names is empty.
  static absl::StatusOr<AcceptanceScope> Fetch(Client& client,
                                               const std::vector<std::string>& nodes,
                                               const std::vector<std::string>& trays);

  // Whether it blames one of the parts, or something inside one.
  bool Concerns(const doctor::v1::Finding& finding) const;

  std::vector<fabric::v1::Part> parts;
  std::vector<fabric::v1::Node> nodes;
  std::vector<fabric::v1::Switch> switches;
  std::vector<fabric::v1::Link> links;
  // Left out of `links`, since their other end is drained or down.
  std::vector<std::string> untestable_links;
  // Kind and name, as the doctor gives them.
  std::set<std::pair<std::string, std::string>> contents;
};

}  // namespace ualink::ctl

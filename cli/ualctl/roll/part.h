// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/client.h"
#include "ualink/fabric/v1/fabric.pb.h"

// What a roll reads of a tray, a switch or a node.
namespace ualink::ctl {

// In order of position.
absl::StatusOr<std::vector<fabric::v1::Part>> ListParts(Client& client, fabric::v1::PartKind kind);

// Keeps a request for links or events to those of the part.
template <typename Request>
void SelectPart(const fabric::v1::Part& part, Request& request) {
  if (part.kind() == fabric::v1::PART_KIND_TRAY) request.set_tray(part.name());
  if (part.kind() == fabric::v1::PART_KIND_SWITCH) request.set_switch_(part.name());
  if (part.kind() == fabric::v1::PART_KIND_NODE) request.set_node(part.name());
}

// A part as it is at one time.
struct PartState {
  static absl::StatusOr<PartState> Fetch(Client& client, const fabric::v1::Part& part);

  fabric::v1::Part part;
  // Either the node, or the switches.
  std::vector<fabric::v1::Node> nodes;
  std::vector<fabric::v1::Switch> switches;

  // Phrases for people, each empty unless some device of it is so.
  std::string unreachable;
  std::string pending;
  // It, or its tray, is drained.
  bool drained = false;

  // Up, and with no known fault.
  std::vector<fabric::v1::Link> sound_links;
  // What is wrong with the first of the others.
  std::string bad_link;
};

// A device of the part that the manager has not lost since that revision, nor all its links. Empty
// if there is none.
absl::StatusOr<std::string> FindUnrestarted(Client& client, const PartState& state,
                                            uint64_t revision);

}  // namespace ualink::ctl

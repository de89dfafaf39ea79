// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

#include "cli/ualctl/command.h"
#include "cli/ualctl/vpod_spec.h"
#include "ualink/fabric/v1/fabric.pb.h"

// What the commands for single vPods share with `apply`.
namespace ualink::ctl {

namespace api = fabric::v1;

template <typename Request>
void AddMembers(const Members& members, Request& request) {
  request.mutable_accelerators()->Add(members.ids.begin(), members.ids.end());
  request.mutable_guids()->Add(members.guids.begin(), members.guids.end());
  request.mutable_nodes()->Add(members.nodes.begin(), members.nodes.end());
}

template <typename Request>
void SetFloor(Floor floor, Request& request) {
  request.mutable_bandwidth_floor()->set_numerator(floor.numerator);
  request.mutable_bandwidth_floor()->set_denominator(floor.denominator);
}

// After a change: waits while `vpod` is in `state`, or until the timeout, and updates it. Tells
// whether it still exists.
absl::StatusOr<bool> FollowChange(Context& context, api::VpodState state, api::Vpod& vpod);

absl::Status StillPending(const Context& context, const api::Vpod& vpod);

// Such as `vpod "train" is ready: accelerators 0-3`, with its own state or with `outcome`.
std::string Sentence(const api::Vpod& vpod);
std::string Sentence(const api::Vpod& vpod, std::string_view outcome);

}  // namespace ualink::ctl

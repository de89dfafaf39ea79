// SPDX-License-Identifier: Apache-2.0
//
// Which leaves a target serves, and how. Makers differ in that, and Capabilities does not tell, so
// the manager asks the target itself, and no code knows a maker.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/gnmi/schema.h"
#include "common/net/switches/gnmi/connection.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

// In the order in which they are tried. A target that refuses the manager's interval chooses one.
enum class Watch { kOnChange, kSampled, kSampledAtItsPace, kRefused };

struct LeafSupport {
  const oc::Node* leaf = nullptr;
  Watch watch = Watch::kOnChange;
  std::string refusal;

  bool sampled() const { return watch == Watch::kSampled || watch == Watch::kSampledAtItsPace; }
};

struct Support {
  gnmi::Encoding encoding = gnmi::JSON;
  std::vector<LeafSupport> leaves;

  // The leaves of the field that it does not refuse, under config and under state.
  std::vector<LeafSupport> Served(oc::Field field) const;
  // Whether it serves the one under config.
  bool Configures(oc::Field field) const;
  // Whether it serves the one under state.
  bool ShowsState(oc::Field field) const;
  // What the manager cannot do without, and what to do about it. Empty if it lacks nothing such.
  std::string WhyUnusable() const;
};

// Whether it lists ualink-switch.yang.
bool HasOwnModel(const gnmi::CapabilityResponse& capabilities);
// Whether the manager reads this leaf of some target.
bool IsWatched(const oc::Node& leaf);
// The encodings to try in a subscription, the cheapest first. A target need not stream all it
// lists.
std::vector<gnmi::Encoding> EncodingsToTry(const gnmi::CapabilityResponse& capabilities);

// Every leaf that the manager wants of such a target, on change.
Support AssumeSupport(const gnmi::CapabilityResponse& capabilities);
// Asks for each leaf alone, since a target refuses a whole subscription for one path that it lacks.
absl::StatusOr<Support> ProbeSupport(switches::Connection& connection,
                                     const gnmi::CapabilityResponse& capabilities);

// A stream of the leaves that are not refused. Keys that are left out are wildcards.
gnmi::SubscribeRequest MakeStream(gnmi::Encoding encoding, std::span<const LeafSupport> leaves,
                                  const switches::Timing& timing, const oc::Keys& keys = {});

}  // namespace ualink::openconfig

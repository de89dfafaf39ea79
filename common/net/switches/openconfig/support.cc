// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/support.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/wire.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;

// Which of a field's leaves the manager reads of a target.
enum class Twins { kNone, kState, kConfig, kBoth };

struct WatchedField {
  oc::Field field;
  Twins of_ualswitchd;
  Twins of_others;
};

// Where a target lacks a leaf under state, its twin under config stands in. A MAC's port differs:
// only static entries have it under config, and state shows the learnt ones.
constexpr WatchedField kWatchedFields[] = {
    {kOperStatus, Twins::kState, Twins::kState},
    {kMtu, Twins::kState, Twins::kBoth},
    {kHostname, Twins::kState, Twins::kState},
    {kSoftwareVersion, Twins::kState, Twins::kState},
    {kBootTime, Twins::kState, Twins::kState},
    {kChassisId, Twins::kState, Twins::kState},
    {kNeighborChassisId, Twins::kState, Twins::kState},
    {kNeighborPortId, Twins::kState, Twins::kState},
    {kNeighborSystemName, Twins::kState, Twins::kState},
    {kInterfaceMode, Twins::kState, Twins::kBoth},
    {kAccessVlan, Twins::kState, Twins::kBoth},
    {kNativeVlan, Twins::kState, Twins::kBoth},
    {kTrunkVlans, Twins::kState, Twins::kBoth},
    {kInstanceType, Twins::kState, Twins::kBoth},
    {kVlanId, Twins::kState, Twins::kBoth},
    {kVlanName, Twins::kState, Twins::kBoth},
    {kVlanStatus, Twins::kNone, Twins::kBoth},
    {kMacLearning, Twins::kNone, Twins::kBoth},
    {kMacType, Twins::kState, Twins::kState},
    {kMacPort, Twins::kConfig, Twins::kBoth},
    {kDomain, Twins::kState, Twins::kNone},
    {kProfile, Twins::kState, Twins::kNone},
    {kTray, Twins::kState, Twins::kNone},
    {kSlot, Twins::kState, Twins::kNone},
    {kElectionIdHigh, Twins::kState, Twins::kNone},
    {kObserveOnly, Twins::kState, Twins::kNone},
    {kEngineSlots, Twins::kState, Twins::kNone},
    {kReduceSlots, Twins::kState, Twins::kNone},
};

// A list's key leaf is neither under config nor under state.
bool IsAmong(const oc::Node& leaf, Twins twins) {
  return leaf.parent->key_names.empty() &&
         (twins == Twins::kBoth || twins == (leaf.leaf->writable ? Twins::kConfig : Twins::kState));
}

// Settles for the target's first response: it has accepted the request by then.
absl::Status Try(switches::Connection& connection, const gnmi::SubscribeRequest& request) {
  bool answered = false;
  const absl::Status ended =
      connection.Subscribe(request, [&](const gnmi::SubscribeResponse& response) {
        answered = response.has_update() || response.sync_response();
        return answered ? absl::CancelledError() : absl::OkStatus();
      });
  return answered ? absl::OkStatus() : ended;
}

absl::Status ProbeLeaf(switches::Connection& connection, gnmi::Encoding encoding,
                       LeafSupport& leaf) {
  absl::Status status;
  for (const Watch watch : {Watch::kOnChange, Watch::kSampled, Watch::kSampledAtItsPace}) {
    leaf = {leaf.leaf, watch};
    status = Try(connection, MakeStream(encoding, {&leaf, 1}, connection.timing()));
    if (!switches::IsRefusal(status)) return status;
  }
  leaf = {leaf.leaf, Watch::kRefused, std::string(status.message())};
  return absl::OkStatus();
}

}  // namespace

std::vector<LeafSupport> Support::Served(oc::Field field) const {
  std::vector<LeafSupport> served;
  std::ranges::copy_if(leaves, std::back_inserter(served), [&](const LeafSupport& entry) {
    return entry.leaf->leaf->field == field && entry.watch != Watch::kRefused;
  });
  return served;
}

bool Support::Configures(oc::Field field) const {
  return std::ranges::any_of(Served(field),
                             [](const LeafSupport& entry) { return entry.leaf->leaf->writable; });
}

bool Support::ShowsState(oc::Field field) const {
  return std::ranges::any_of(Served(field),
                             [](const LeafSupport& entry) { return !entry.leaf->leaf->writable; });
}

std::string Support::WhyUnusable() const {
  if (Served(kVlanId).empty() || Served(kAccessVlan).empty()) {
    return "it has no OpenConfig VLANs, so it cannot keep vPods apart; use a switch that has them";
  }
  if (Served(kVlanName).empty()) {
    return "its VLANs have no names, by which the manager knows its own; use a switch that has "
           "them";
  }
  return "";
}

bool HasOwnModel(const gnmi::CapabilityResponse& capabilities) {
  return std::ranges::any_of(capabilities.supported_models(), [](const gnmi::ModelData& model) {
    return model.name() == oc::kOwnModel;
  });
}

bool IsWatched(const oc::Node& leaf) {
  const auto* row = std::ranges::find(kWatchedFields, leaf.leaf->field, &WatchedField::field);
  return row != std::end(kWatchedFields) &&
         (IsAmong(leaf, row->of_ualswitchd) || IsAmong(leaf, row->of_others));
}

std::vector<gnmi::Encoding> EncodingsToTry(const gnmi::CapabilityResponse& capabilities) {
  const auto& listed = capabilities.supported_encodings();
  std::vector<gnmi::Encoding> encodings = {gnmi::PROTO, gnmi::JSON_IETF};
  std::erase_if(encodings, [&](gnmi::Encoding encoding) {
    return !listed.empty() && std::ranges::count(listed, static_cast<int>(encoding)) == 0;
  });
  encodings.push_back(gnmi::JSON);  // gNMI requires it of every target.
  return encodings;
}

Support AssumeSupport(const gnmi::CapabilityResponse& capabilities) {
  const bool own = HasOwnModel(capabilities);
  Support support = {.encoding = EncodingsToTry(capabilities).front()};
  for (const auto& [field, of_ualswitchd, of_others] : kWatchedFields) {
    for (const oc::Node* leaf : oc::LeavesOf(field)) {
      if (IsAmong(*leaf, own ? of_ualswitchd : of_others)) support.leaves.push_back({leaf});
    }
  }
  return support;
}

absl::StatusOr<Support> ProbeSupport(switches::Connection& connection,
                                     const gnmi::CapabilityResponse& capabilities) {
  Support support = AssumeSupport(capabilities);
  // The first leaf, oper-status, is one that every switch has. It settles the encoding.
  LeafSupport& first = support.leaves.front();
  for (const gnmi::Encoding encoding : EncodingsToTry(capabilities)) {
    support.encoding = encoding;
    RETURN_IF_ERROR(ProbeLeaf(connection, encoding, first));
    if (first.watch != Watch::kRefused) break;
  }
  if (first.watch == Watch::kRefused) {
    return absl::UnimplementedError(
        fmt::format("it streams no OpenConfig oper-status ({}); if it runs SONiC, give it the "
                    "dialect sonic",
                    first.refusal));
  }
  for (LeafSupport& leaf : std::span(support.leaves).subspan(1)) {
    RETURN_IF_ERROR(ProbeLeaf(connection, support.encoding, leaf));
  }
  return support;
}

gnmi::SubscribeRequest MakeStream(gnmi::Encoding encoding, std::span<const LeafSupport> leaves,
                                  const switches::Timing& timing, const oc::Keys& keys) {
  gnmi::SubscribeRequest request;
  gnmi::SubscriptionList& list = *request.mutable_subscribe();
  list.set_mode(gnmi::SubscriptionList::STREAM);
  list.set_encoding(encoding);
  for (const LeafSupport& entry : leaves) {
    if (entry.watch == Watch::kRefused) continue;
    gnmi::Subscription& subscription = *list.add_subscription();
    subscription.set_mode(entry.sampled() ? gnmi::SAMPLE : gnmi::ON_CHANGE);
    if (entry.watch == Watch::kSampled) {
      subscription.set_sample_interval(std::chrono::nanoseconds(timing.poll_interval).count());
    }
    oc::EncodePath(oc::Location{entry.leaf, keys.Resized(entry.leaf->key_count)},
                   *subscription.mutable_path());
  }
  return request;
}

}  // namespace ualink::openconfig

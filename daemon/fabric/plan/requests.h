// SPDX-License-Identifier: Apache-2.0
#pragma once

// The changes that callers ask for, and what comes of planning one. fabric.proto says what each
// field means. Nothing in a request has been checked.

#include <initializer_list>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/fabric/model/losses.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

enum class AllowedFor {
  kOperator,
  kOwner,      // Also the tenant that owns all of the vPods that the request names.
  kAnyTenant,  // Also any tenant, which becomes the new vPod's owner. Only for CreateVpod.
};

enum class AllowedWhen {
  kStateMatchesRack,
  kManaging,  // Also while writes are held, but not on a manager that only observes.
  kAlways,
};

// Who may make a request, and when. Each kind of request must have a policy(), or PolicyOf() does
// not compile. The defaults are the strictest.
struct RequestPolicy {
  AllowedFor who = AllowedFor::kOperator;
  std::vector<std::string> vpods;  // Those that it names. Their etags are good for it.
  bool force = false;
  bool names_all_vpods = false;
  AllowedWhen when = AllowedWhen::kStateMatchesRack;
};

// Accelerators as a caller names them.
struct MemberList {
  MemberList() = default;
  MemberList(std::initializer_list<uint32_t> numbers) : ids(numbers) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  MemberList(std::vector<uint32_t> numbers) : ids(std::move(numbers)) {}

  bool empty() const { return ids.empty() && guids.empty() && nodes.empty(); }

  std::vector<uint32_t> ids;
  std::vector<std::string> guids;
  std::vector<std::string> nodes;
};

// Not yet in lowest terms, or even in range.
struct FloorRequest {
  uint32_t numerator = 0;
  uint32_t denominator = 0;
};

struct VpodSpec {
  std::string name;
  MemberList accelerators;
  uint32_t size = 0;
  Labels labels;
  FloorRequest floor;
  bool encrypted = false;
  std::string tenant;
  bool reduce = false;
  // These two are not in a layout.
  bool force = false;
  std::vector<PartName> tests;
  RequestPolicy policy() const { return {AllowedFor::kAnyTenant, {name}, force}; }
};
using CreateVpod = VpodSpec;

struct DeleteVpod {
  std::string name;
  std::string etag;  // Not checked if empty.
  bool force = false;
  RequestPolicy policy() const { return {AllowedFor::kOwner, {name}, force}; }
};

struct AddMembers {
  std::string name;
  MemberList accelerators;
  uint32_t size = 0;
  bool force = false;
  RequestPolicy policy() const { return {AllowedFor::kOwner, {name}, force}; }
};

struct RemoveMembers {
  std::string name;
  MemberList accelerators;
  bool force = false;
  RequestPolicy policy() const { return {AllowedFor::kOwner, {name}, force}; }
};

struct MoveMembers {
  std::string source;
  std::string target;
  MemberList accelerators;
  bool force = false;
  RequestPolicy policy() const { return {AllowedFor::kOwner, {source, target}, force}; }
};

struct UpdateVpod {
  std::string name;
  Labels labels;
  std::vector<std::string> remove_labels;
  std::optional<FloorRequest> floor;
  std::optional<bool> reduce;
  RequestPolicy policy() const { return {AllowedFor::kOwner, {name}}; }
};

struct RotateKey {
  std::string name;
  RequestPolicy policy() const { return {AllowedFor::kOwner, {name}}; }
};

struct ApplyLayout {
  std::vector<VpodSpec> vpods;
  bool force = false;
  bool prune = false;
  RequestPolicy policy() const { return {.force = force, .names_all_vpods = true}; }
};

struct DrainPart {
  PartName part;
  bool force = false;
  std::string reason;
  RequestPolicy policy() const { return {.force = force}; }
};

struct UndrainPart {
  PartName part;
  bool force = false;
  RequestPolicy policy() const { return {.force = force}; }
};

struct ForgetPart {
  PartName part;
  RequestPolicy policy() const { return {}; }
};

struct ReclaimNode {
  std::string node;
  RequestPolicy policy() const { return {}; }
};

struct AssumeLinks {
  struct Cable {
    std::string node;
    std::string node_port;
    std::string switch_name;
    std::string switch_port;
  };
  std::vector<Cable> cables;
  // It writes to no device, and adopting or observing a rack needs its links.
  RequestPolicy policy() const { return {.when = AllowedWhen::kAlways}; }
};

struct RestoreState {
  Intent backup;
  bool force = false;
  RequestPolicy policy() const { return {.force = force, .when = AllowedWhen::kManaging}; }
};

struct AdoptRack {
  bool force = false;
  RequestPolicy policy() const { return {.force = force, .when = AllowedWhen::kManaging}; }
};

struct ResetRack {
  bool force = false;
  RequestPolicy policy() const { return {.force = force, .when = AllowedWhen::kManaging}; }
};

using Request = std::variant<CreateVpod, DeleteVpod, AddMembers, RemoveMembers, MoveMembers,
                             UpdateVpod, RotateKey, ApplyLayout, DrainPart, UndrainPart, ForgetPart,
                             ReclaimNode, AssumeLinks, RestoreState, AdoptRack, ResetRack>;

inline RequestPolicy PolicyOf(const Request& request) {
  return std::visit([](const auto& what) { return what.policy(); }, request);
}

// A change that has been checked, and not yet made.
struct Plan {
  IntentChange change;
  std::vector<Event> events;
  std::vector<Loss> losses;
  // Parts to take out of the model, or whose links to let out of their hold-down.
  std::optional<PartId> forgotten;
  std::optional<PartId> undrained;
  std::optional<NodeSlot> reclaimed;
  // The nodes' records in `change` have other links than the model.
  bool relinks = false;
  // A whole new state, in place of `change`. The reconciler starts again from it.
  std::optional<Intent> successor;

  // For the caller.
  FabricRecord fabric;  // As it will be.
  std::vector<VpodView> vpods;
  std::vector<Difference> differences;
  std::vector<std::string> kept;  // vPods that a layout lacks.
  std::vector<PartName> still_drained;
  uint32_t links = 0;
};

}  // namespace ualink

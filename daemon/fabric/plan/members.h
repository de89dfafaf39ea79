// SPDX-License-Identifier: Apache-2.0
#pragma once

// Which accelerators a request means, and whether a vPod may have them.

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/plan/change_set.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

// Whether a vPod could take it, if it were in no other.
bool IsFit(const Model& model, const Accelerator& accelerator);
bool IsAvailable(const Model& model, const Accelerator& accelerator);
IdSet FindAvailable(const Model& model);

// Whether programs have windows open on it, or may have because its node cannot tell.
bool MayBeBusy(const Accelerator& accelerator);
bool MayBeBusy(const Model& model, const IdSet& members);

// What a new vPod of the tenant could take, for the end of a message: "free: 16-71".
std::string FreeList(const Model& model, const std::string& tenant);

// Refuses a request that names more than any domain could need, before it is copied.
absl::Status CheckNameCount(size_t names);

// Looks accelerators up for one request. `vpod` is only for messages.
class MemberFinder {
 public:
  explicit MemberFinder(const Model& model) : model_(model) {}

  absl::StatusOr<IdSet> Find(const VpodRecord& vpod, const MemberList& list);
  // Each must be a member, but a node stands only for those of its accelerators that are.
  absl::StatusOr<IdSet> FindAmong(const VpodRecord& vpod, const MemberList& list);

 private:
  absl::StatusOr<IdSet> FindSingles(const VpodRecord& vpod, const MemberList& list);
  absl::StatusOr<IdSet> FindNode(const VpodRecord& vpod, const std::string& node) const;

  const Model& model_;
  std::map<std::string, AcceleratorId> by_guid_;  // Filled when it is first needed.
};

// Says why the accelerator cannot join. `released`: the same change takes it out of its vPod.
absl::Status CheckJoiner(const Model& model, const VpodRecord& vpod, AcceleratorId id,
                         bool released);

// Chooses `count` more members from `pool`, given the other vPods in `changes`.
absl::StatusOr<IdSet> ChooseJoiners(const Model& model, const VpodChangeSet& changes,
                                    const VpodRecord& vpod, IdSet pool, size_t count);

}  // namespace ualink

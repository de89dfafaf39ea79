// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/domain/ids.h"
#include "daemon/manager/store/store.h"

namespace ualink {

// One period in which a manager leads. In etcd, the revision at which the key "leader" was written.
enum class LeadershipId : int64_t { kNone };
// One manager, for as long as it stays in the election.
enum class CandidateId : int64_t {};

struct Candidate {
  std::string name;
  std::vector<std::string> addresses;  // Of its API.
  std::string version;
  CandidateId id{};
  bool leads = false;
};

// What one manager knows of the election.
struct ElectionState {
  std::vector<Candidate> candidates;              // In order of name.
  Term term;                                      // The latest that a leader has stored.
  LeadershipId leadership = LeadershipId::kNone;  // This manager's, while the lead is its own.
  bool handing_over = false;
  absl::Status error;    // Why the rest may be out of date.
  bool refused = false;  // The error is that etcd answers, but is full or denies permission.

  // Null if there is none.
  const Candidate* leader() const;
};

// Decides which manager may use the store. Every method may be called from any thread.
class Election {
 public:
  virtual ~Election() = default;

  // Whether other managers can take part.
  virtual bool shared() const = 0;

  // `on_change` is called from other threads, and must not wait.
  virtual void Join(Candidate self, std::function<void()> on_change) = 0;
  // Frees the lead at once. Afterwards `on_change` is not called.
  virtual void Leave() = 0;

  virtual ElectionState state() const = 0;
  // What Store::Confirm says for this leadership's store.
  virtual absl::Status Confirm(LeadershipId leadership) const = 0;
  // What Store::usage says.
  virtual std::optional<StoreUsage> usage() const { return std::nullopt; }
  // One record of a shared store, as last heard. Empty if there is none. Only until Leave().
  virtual std::string Peek(const std::string& /*key*/) const { return ""; }

  // At most once for each leadership. The election outlives the store.
  virtual absl::StatusOr<std::unique_ptr<Store>> OpenStore(LeadershipId leadership) = 0;
  // Ends this leadership for good. The manager may be elected again.
  virtual void Resign(LeadershipId leadership) = 0;
  // Asks whichever manager leads to pass the lead on.
  virtual absl::Status AskForHandover(CandidateId successor) = 0;
};

// For a store that one manager has to itself.
std::unique_ptr<Election> SingleNodeElection(std::unique_ptr<Store> store);

}  // namespace ualink

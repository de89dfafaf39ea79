// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/election.h"

#include <algorithm>

namespace ualink {
namespace {

class LocalElection final : public Election {
 public:
  explicit LocalElection(std::unique_ptr<Store> store) : store_(std::move(store)) {}

  bool shared() const override { return false; }

  void Join(Candidate self, std::function<void()> /*on_change*/) override {
    self.leads = true;
    state_ = {.candidates = {std::move(self)}, .leadership = LeadershipId{1}};
  }
  void Leave() override {}

  ElectionState state() const override { return state_; }
  absl::Status Confirm(LeadershipId /*leadership*/) const override { return absl::OkStatus(); }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore(LeadershipId /*leadership*/) override {
    return std::move(store_);
  }
  void Resign(LeadershipId /*leadership*/) override {}
  absl::Status AskForHandover(CandidateId /*successor*/) override { return absl::OkStatus(); }

 private:
  std::unique_ptr<Store> store_;
  ElectionState state_;
};

}  // namespace

const Candidate* ElectionState::leader() const {
  const auto found = std::ranges::find_if(candidates, &Candidate::leads);
  return found == candidates.end() ? nullptr : &*found;
}

std::unique_ptr<Election> SingleNodeElection(std::unique_ptr<Store> store) {
  return std::make_unique<LocalElection>(std::move(store));
}

}  // namespace ualink

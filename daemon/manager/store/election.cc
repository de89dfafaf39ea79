// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/election.h"

#include <algorithm>

namespace ualink {
namespace {

class UnopposedElection final : public Election {
 public:
  explicit UnopposedElection(std::unique_ptr<Store> store) : store_(std::move(store)) {}

  bool shared() const override { return false; }

  void Join(Candidate self, std::function<void()> /*on_change*/) override {
    self.leads = true;
    standing_ = {.candidates = {std::move(self)}, .win = Win{1}};
  }
  void Leave() override {}

  Standing standing() const override { return standing_; }
  absl::Status Confirm(Win /*win*/) const override { return absl::OkStatus(); }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore(Win /*win*/) override {
    return std::move(store_);
  }
  void GiveUp(Win /*win*/) override {}
  absl::Status AskForHandover(CandidateId /*heir*/) override { return absl::OkStatus(); }

 private:
  std::unique_ptr<Store> store_;
  Standing standing_;
};

}  // namespace

const Candidate* Standing::leader() const {
  const auto found = std::ranges::find_if(candidates, &Candidate::leads);
  return found == candidates.end() ? nullptr : &*found;
}

std::unique_ptr<Election> SingleNodeElection(std::unique_ptr<Store> store) {
  return std::make_unique<UnopposedElection>(std::move(store));
}

}  // namespace ualink

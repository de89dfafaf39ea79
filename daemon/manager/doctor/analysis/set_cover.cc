// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/set_cover.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace ualink::doctor {
namespace {

enum class Suspicion : uint8_t { kSuspect, kClearedEarlier, kCleared };

class SetCoverSolver {
 public:
  SetCoverSolver(const FaultGraph& graph, const Symptom& symptom)
      : graph_(graph),
        symptom_(symptom),
        suspicion_(graph.parts().size(), Suspicion::kSuspect),
        explained_(symptom.failures.size()) {
    Mark(symptom.cleared_earlier, Suspicion::kClearedEarlier);
    Mark(symptom.cleared, Suspicion::kCleared);
    for (size_t index = 0; index < symptom.failures.size(); ++index) {
      for (PartIndex part : CandidatesFor(symptom.failures[index]))
        failures_of_[part].push_back(index);
    }
  }

  std::vector<Suspect> Run() {
    std::priority_queue<Rank> queue;
    for (const auto& [part, failures] : failures_of_) queue.push(RankOf(part));
    std::vector<Suspect> suspects;
    while (!queue.empty()) {
      const Rank stale = queue.top();
      queue.pop();
      const auto part = static_cast<PartIndex>(-std::get<2>(stale));
      std::erase_if(failures_of_[part], [&](size_t index) { return explained_[index]; });
      if (failures_of_[part].empty()) continue;
      if (RankOf(part) == stale) {
        suspects.push_back(Take(part));
      } else {
        queue.push(RankOf(part));
      }
    }
    return suspects;
  }

 private:
  using Rank = std::tuple<size_t, int, int64_t>;

  Rank RankOf(PartIndex part) const {
    return {failures_of_.at(part).size(), -static_cast<int>(graph_.part(part).level),
            -int64_t{part}};
  }

  void Mark(const std::vector<LinkIndex>& links, Suspicion suspicion) {
    for (LinkIndex link : links) {
      for (const std::optional<PartIndex>& part : graph_.link(link).parts) {
        if (part) suspicion_[*part] = suspicion;
      }
    }
  }

  bool IsSuspect(PartIndex part, LinkPair failure) const {
    const Level level = graph_.part(part).level;
    if (symptom_.may_suspect && !symptom_.may_suspect(level)) return false;
    if (suspicion_[part] != Suspicion::kClearedEarlier)
      return suspicion_[part] == Suspicion::kSuspect;
    return failure.first != failure.second && (level == Level::kSwitch || level == Level::kTray);
  }

  // The likeliest first.
  std::vector<PartIndex> CandidatesFor(LinkPair failure) const {
    std::vector<PartIndex> parts;
    for (size_t level = 0; level < kLevels; ++level) {
      for (LinkIndex link : {failure.first, failure.second}) {
        const std::optional<PartIndex> part = graph_.link(link).parts[level];
        if (part && IsSuspect(*part, failure) && (parts.empty() || parts.back() != part)) {
          parts.push_back(*part);
        }
      }
    }
    return parts;
  }

  std::optional<PartIndex> FindAlternative(const Suspect& suspect) const {
    for (PartIndex other : CandidatesFor(suspect.failures.front())) {
      if (suspicion_[other] != Suspicion::kSuspect) continue;
      if (graph_.part(other).links == graph_.part(suspect.part).links) continue;
      const bool explains_all = std::ranges::all_of(
          suspect.failures, [&](LinkPair failure) { return Crosses(graph_, failure, other); });
      if (explains_all) return other;
    }
    return std::nullopt;
  }

  Suspect Take(PartIndex part) {
    Suspect suspect{part};
    for (size_t index : failures_of_[part]) {
      explained_[index] = true;
      suspect.failures.push_back(symptom_.failures[index]);
    }
    suspect.alternative = FindAlternative(suspect);
    return suspect;
  }

  const FaultGraph& graph_;
  const Symptom& symptom_;
  std::vector<Suspicion> suspicion_;
  std::vector<bool> explained_;
  std::map<PartIndex, std::vector<size_t>> failures_of_;
};

}  // namespace

std::vector<Suspect> GreedySetCover(const FaultGraph& graph, const Symptom& symptom) {
  if (symptom.failures.empty()) return {};
  return SetCoverSolver(graph, symptom).Run();
}

}  // namespace ualink::doctor

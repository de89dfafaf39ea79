// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/set_cover.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace ualink::doctor {
namespace {

enum class Standing : uint8_t { kSuspect, kClearedEarlier, kCleared };

class Coverer {
 public:
  Coverer(const FaultGraph& graph, const Symptom& symptom)
      : graph_(graph),
        symptom_(symptom),
        standings_(graph.parts().size(), Standing::kSuspect),
        explained_(symptom.failures.size()) {
    Mark(symptom.cleared_earlier, Standing::kClearedEarlier);
    Mark(symptom.cleared, Standing::kCleared);
    for (size_t index = 0; index < symptom.failures.size(); ++index) {
      for (PartIndex part : Suspects(symptom.failures[index])) failures_of_[part].push_back(index);
    }
  }

  std::vector<Blame> Run() {
    std::priority_queue<Rank> queue;
    for (const auto& [part, failures] : failures_of_) queue.push(RankOf(part));
    std::vector<Blame> blames;
    while (!queue.empty()) {
      const Rank stale = queue.top();
      queue.pop();
      const auto part = static_cast<PartIndex>(-std::get<2>(stale));
      std::erase_if(failures_of_[part], [&](size_t index) { return explained_[index]; });
      if (failures_of_[part].empty()) continue;
      if (RankOf(part) == stale) {
        blames.push_back(Take(part));
      } else {
        queue.push(RankOf(part));
      }
    }
    return blames;
  }

 private:
  using Rank = std::tuple<size_t, int, int64_t>;

  Rank RankOf(PartIndex part) const {
    return {failures_of_.at(part).size(), -static_cast<int>(graph_.part(part).level),
            -int64_t{part}};
  }

  void Mark(const std::vector<LinkIndex>& links, Standing standing) {
    for (LinkIndex link : links) {
      for (const std::optional<PartIndex>& part : graph_.link(link).parts) {
        if (part) standings_[*part] = standing;
      }
    }
  }

  bool IsSuspect(PartIndex part, LinkPair failure) const {
    const Level level = graph_.part(part).level;
    if (symptom_.may_blame && !symptom_.may_blame(level)) return false;
    if (standings_[part] != Standing::kClearedEarlier)
      return standings_[part] == Standing::kSuspect;
    return failure.first != failure.second && (level == Level::kSwitch || level == Level::kTray);
  }

  // The likeliest first.
  std::vector<PartIndex> Suspects(LinkPair failure) const {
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

  std::optional<PartIndex> FindRival(const Blame& blame) const {
    for (PartIndex other : Suspects(blame.failures.front())) {
      if (standings_[other] != Standing::kSuspect) continue;
      if (graph_.part(other).links == graph_.part(blame.part).links) continue;
      const bool explains_all = std::ranges::all_of(
          blame.failures, [&](LinkPair failure) { return Crosses(graph_, failure, other); });
      if (explains_all) return other;
    }
    return std::nullopt;
  }

  Blame Take(PartIndex part) {
    Blame blame{part};
    for (size_t index : failures_of_[part]) {
      explained_[index] = true;
      blame.failures.push_back(symptom_.failures[index]);
    }
    blame.rival = FindRival(blame);
    return blame;
  }

  const FaultGraph& graph_;
  const Symptom& symptom_;
  std::vector<Standing> standings_;
  std::vector<bool> explained_;
  std::map<PartIndex, std::vector<size_t>> failures_of_;
};

}  // namespace

std::vector<Blame> Cover(const FaultGraph& graph, const Symptom& symptom) {
  if (symptom.failures.empty()) return {};
  return Coverer(graph, symptom).Run();
}

}  // namespace ualink::doctor

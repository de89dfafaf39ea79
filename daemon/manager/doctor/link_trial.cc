// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/link_trial.h"

#include <algorithm>

namespace ualink::doctor {
namespace {

// About 2% of a trial. A link that loses less costs less than its absence would.
constexpr uint32_t kFewestLostIfFaulty = 6;
constexpr uint32_t kTimesTheControl = 8;
constexpr uint32_t kMostLostIfSound = 2;

bool CanProbe(const AcceleratorView& view) {
  return view.reported && view.state == AcceleratorState::kActive;
}

// Null unless the peer has a link on that plane, and it is up.
const LinkView* FarLinkOf(const LinkView& near, const AcceleratorView& peer) {
  if (!near.plane || near.state != LinkState::kUp) return nullptr;
  const auto far = std::ranges::find(peer.links, near.plane, &LinkView::plane);
  return far != peer.links.end() && far->state == LinkState::kUp ? &*far : nullptr;
}

bool IsSoundLink(const LinkView& link) { return link.usable && link.fault == LinkFault::kNone; }

// Prefers one whose own link is above suspicion.
const AcceleratorView* ChoosePeer(const Snapshot& snapshot, const AcceleratorView& from,
                                  const LinkView& link, size_t round) {
  const IdSet& ids = snapshot.vpods.at(from.vpod)->accelerators;
  std::vector<AcceleratorId> members(ids.begin(), ids.end());
  const AcceleratorView* fallback = nullptr;
  for (size_t step = 0; step < members.size(); ++step) {
    const AcceleratorView& peer =
        *snapshot.accelerators.at(members[(round + step) % members.size()]);
    const LinkView* far = FarLinkOf(link, peer);
    if (peer.id == from.id || !CanProbe(peer) || !far) continue;
    if (IsSoundLink(*far)) return &peer;
    if (!fallback && !far->drained) fallback = &peer;
  }
  return fallback;
}

std::optional<PathProbe> ChooseControl(const AcceleratorView& from, const AcceleratorView& peer,
                                       size_t round) {
  for (size_t step = 0; step < from.links.size(); ++step) {
    const size_t port = (round + step) % from.links.size();
    const LinkView* far = FarLinkOf(from.links[port], peer);
    if (far && IsSoundLink(*far) && IsSoundLink(from.links[port])) {
      return PathProbe{static_cast<uint16_t>(port), peer.id};
    }
  }
  return std::nullopt;
}

// None if the node did not send them all.
std::optional<uint32_t> LostOn(const std::optional<PathProbe>& probe) {
  if (!probe || probe->sent != kTrialProbes) return std::nullopt;
  return probe->sent - probe->answered;
}

}  // namespace

std::vector<TrialPath> PlanTrial(const Snapshot& snapshot, const std::vector<PartId>& links,
                                 size_t round) {
  std::vector<std::pair<const AcceleratorView*, uint16_t>> testable;
  for (const PartId link : links) {
    const auto found = snapshot.accelerators.find(AcceleratorId(link.major));
    if (found == snapshot.accelerators.end()) continue;
    const AcceleratorView& from = *found->second;
    if (CanProbe(from) && link.minor < from.links.size() &&
        from.links[link.minor].state == LinkState::kUp) {
      testable.emplace_back(&from, link.minor);
    }
  }
  // Evenly spread, so that the paths start on different nodes.
  const size_t count = std::min(testable.size(), kMostTrialPaths);
  std::vector<TrialPath> paths;
  for (size_t index = 0; index < count; ++index) {
    const auto [from, port] = testable[(round + index * testable.size() / count) % testable.size()];
    if (const AcceleratorView* peer = ChoosePeer(snapshot, *from, from->links[port], round)) {
      paths.push_back({from->id, {port, peer->id}, ChooseControl(*from, *peer, round)});
    }
  }
  return paths;
}

TrialVerdict JudgeTrial(const std::vector<TrialPath>& paths) {
  bool faulty = !paths.empty();
  for (const TrialPath& path : paths) {
    const std::optional<uint32_t> lost = LostOn(path.suspect);
    const std::optional<uint32_t> usual = LostOn(path.control);
    if (lost && *lost <= std::min(usual.value_or(0), kMostLostIfSound)) return TrialVerdict::kSound;
    faulty &= lost && usual && *lost >= std::max(kFewestLostIfFaulty, kTimesTheControl * *usual);
  }
  return faulty ? TrialVerdict::kFaulty : TrialVerdict::kDoubtful;
}

}  // namespace ualink::doctor

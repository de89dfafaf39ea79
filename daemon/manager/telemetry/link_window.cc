// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/link_window.h"

#include <algorithm>
#include <utility>

#include "common/domain/counter_fields.h"

namespace ualink {
namespace {

void Add(ProbeCount& sum, ProbeCount more) {
  sum = {SaturatingAdd(sum.sent, more.sent), SaturatingAdd(sum.lost, more.lost)};
}

// When the list is full, the peer that lost least makes room; of equals, the oldest.
void AddPeer(std::vector<PeerProbes>& peers, PeerProbes latest) {
  auto old = std::ranges::find(peers, latest.peer, &PeerProbes::peer);
  if (old != peers.end()) {
    Add(latest.count, old->count);
  } else if (peers.size() == kMaxPeersOfLink) {
    old = std::ranges::min_element(peers, {}, [](const PeerProbes& p) { return p.count.lost; });
    if (old->count.lost > latest.count.lost) return;
  }
  if (old != peers.end()) peers.erase(old);
  peers.push_back(latest);
}

std::optional<FrameCounts> Growth(const FrameCounts& before, const FrameCounts& after) {
  FrameCounts growth;
  for (const auto field : kCounterFields) {
    if (after.*field < before.*field) return std::nullopt;
    growth.*field = after.*field - before.*field;
  }
  return growth;
}

FrameRates RatesOf(const FrameCounts& growth, std::chrono::duration<float> elapsed) {
  const auto rate = [&](uint64_t count) { return static_cast<float>(count) / elapsed.count(); };
  return {rate(growth.tx_frames), rate(growth.tx_bytes), rate(growth.rx_frames),
          rate(growth.rx_bytes), rate(growth.errors())};
}

bool SameFarEnd(const LinkView& a, const LinkView& b) {
  return a.far_switch == b.far_switch && a.switch_port == b.switch_port;
}

// A device that stops answering has not changed its link.
bool SameCarrier(const EndView& a, const EndView& b) {
  return !a.reported || !b.reported || a.carrier == b.carrier;
}

}  // namespace

void LinkWindow::SetWindow(Duration window) { half_ = std::max(window, kShortestWindow) / 2; }

void LinkWindow::UpdateView(Accelerator& accelerator, std::shared_ptr<const AcceleratorView> view,
                            Restarts& restarts) {
  const auto old = std::exchange(accelerator.view, view);
  accelerator.links.resize(view->links.size());
  for (size_t port = 0; old && port < std::min(old->links.size(), view->links.size()); ++port) {
    const LinkView& was = old->links[port];
    const LinkView& is = view->links[port];
    Link& link = accelerator.links[port];
    const bool replaced = old->guid != view->guid;
    if (replaced) link.ends[static_cast<size_t>(LinkSide::kNode)] = {};
    if (!SameFarEnd(was, is)) link.ends[static_cast<size_t>(LinkSide::kSwitch)] = {};
    if (replaced || old->vpod != view->vpod || was.plane != is.plane || !SameFarEnd(was, is) ||
        !SameCarrier(was.node_end, is.node_end) || !SameCarrier(was.switch_end, is.switch_end)) {
      link = {.ends = link.ends};
      if (was.plane && !old->vpod.empty()) restarts.emplace(view->id, *was.plane);
    }
  }
}

void LinkWindow::Track(const Snapshot& snapshot) {
  std::erase_if(accelerators_,
                [&](const auto& entry) { return !snapshot.accelerators.contains(entry.first); });
  Restarts restarts;
  for (const auto& [id, view] : snapshot.accelerators) {
    Accelerator& accelerator = accelerators_[id];
    if (accelerator.view != view) UpdateView(accelerator, view, restarts);
  }
  ForgetLosses(restarts);
}

void LinkWindow::ForgetLosses(const Restarts& restarts) {
  if (restarts.empty()) return;
  for (auto& [id, accelerator] : accelerators_) {
    for (size_t port = 0; port < accelerator.links.size(); ++port) {
      const std::optional<PlaneId> plane = accelerator.view->links[port].plane;
      if (!plane) continue;
      Link& link = accelerator.links[port];
      for (Half& half : link.halves) {
        std::erase_if(half.peers, [&](const PeerProbes& far) {
          if (far.count.lost == 0 || !restarts.contains({far.peer, *plane})) return false;
          half.from = {half.from.sent - far.count.sent, half.from.lost - far.count.lost};
          link.unanswered -= std::min(link.unanswered, far.count.lost);
          return true;
        });
      }
      if (!restarts.contains({id, *plane})) continue;
      link = {.ends = link.ends};
    }
  }
}

LinkWindow::Half& LinkWindow::CurrentHalf(Link& link, Time now) const {
  const int64_t number = HalfNumber(now);
  if (number != link.half_number) {
    link.halves[1] = number == link.half_number + 1 ? std::move(link.halves[0]) : Half();
    link.halves[0] = {};
    link.half_number = number;
  }
  return link.halves[0];
}

FrameCounts LinkWindow::AddCounters(AcceleratorId id, size_t port, LinkSide side,
                                    const FrameCounts& total, Time now) {
  const auto found = accelerators_.find(id);
  if (found == accelerators_.end() || port >= found->second.links.size()) return {};
  Link& link = found->second.links[port];
  End& end = link.ends[static_cast<size_t>(side)];
  const End before = std::exchange(end, {.sampled_at = now, .total = total});
  const auto growth = before.sampled_at ? Growth(before.total, total) : std::nullopt;
  if (!growth) return {};
  const Duration elapsed = now - *before.sampled_at;
  end.rates = elapsed > Duration(0) ? RatesOf(*growth, elapsed) : before.rates;
  // Growth over a gap longer than the window cannot be called recent.
  if (elapsed <= window()) CurrentHalf(link, now).ends[static_cast<size_t>(side)] += *growth;
  return *growth;
}

void LinkWindow::RepeatNodeCounters(AcceleratorId id, Time now) {
  const auto found = accelerators_.find(id);
  if (found == accelerators_.end()) return;
  for (Link& link : found->second.links) {
    End& end = link.ends[static_cast<size_t>(LinkSide::kNode)];
    if (end.sampled_at && *end.sampled_at < now) end = {now, end.total, FrameRates()};
  }
}

LinkWindow::Link* LinkWindow::FindFarLink(const AcceleratorView& from, const PathProbe& probe) {
  const auto peer = accelerators_.find(probe.peer);
  if (peer == accelerators_.end() || probe.peer == from.id || probe.port >= from.links.size()) {
    return nullptr;
  }
  const AcceleratorView& to = *peer->second.view;
  const LinkView& near = from.links[probe.port];
  if (from.state != AcceleratorState::kActive || to.state != AcceleratorState::kActive ||
      from.vpod != to.vpod || !near.usable || !near.plane) {
    return nullptr;
  }
  const auto far = std::ranges::find(to.links, near.plane, &LinkView::plane);
  if (far == to.links.end() || !far->usable) return nullptr;
  return &peer->second.links[static_cast<size_t>(far - to.links.begin())];
}

ProbeCount LinkWindow::AddProbes(AcceleratorId from, std::span<const PathProbe> probes, Time now) {
  const auto found = accelerators_.find(from);
  if (found == accelerators_.end()) return {};
  const AcceleratorView& view = *found->second.view;
  ProbeCount counted;
  Restarts restarts;
  std::vector<Link*> heard;
  for (const PathProbe& probe : probes) {
    Link* const far = FindFarLink(view, probe);
    if (!far || probe.sent == 0 || probe.answered > probe.sent) continue;
    Link& near = found->second.links[probe.port];
    const ProbeCount count = {probe.sent, probe.sent - probe.answered};
    Add(counted, count);
    Add(CurrentHalf(*far, now).to, count);
    Half& half = CurrentHalf(near, now);
    Add(half.from, count);
    AddPeer(half.peers, {probe.peer, count});
    if (probe.answered == 0) continue;
    const PlaneId plane = *view.links[probe.port].plane;
    if (near.unanswered >= kProbesUntilSilent) restarts.emplace(from, plane);
    if (far->unanswered >= kProbesUntilSilent) restarts.emplace(probe.peer, plane);
    heard.insert(heard.end(), {&near, far});
  }
  // Counted in a second pass, so that a link that reached some peers and not others never looks
  // silent.
  for (const PathProbe& probe : probes) {
    if (probe.answered > 0 || !FindFarLink(view, probe)) continue;
    uint32_t& unanswered = found->second.links[probe.port].unanswered;
    unanswered = SaturatingAdd(unanswered, probe.sent);
  }
  for (Link* link : heard) link->unanswered = 0;
  ForgetLosses(restarts);
  return counted;
}

LinkMeasurement LinkWindow::Read(AcceleratorId id, size_t port, Time now) const {
  const auto found = accelerators_.find(id);
  if (found == accelerators_.end() || port >= found->second.links.size()) return {};
  const Link& link = found->second.links[port];
  const auto measure = [](const End& end) {
    return EndMeasurement{.sampled_at = end.sampled_at, .total = end.total, .rates = end.rates};
  };
  LinkMeasurement result = {.node_end = measure(link.ends[0]), .switch_end = measure(link.ends[1])};
  const int64_t age = HalfNumber(now) - link.half_number;
  for (int64_t index = age < 0 ? -1 : 1 - age; index >= 0; --index) {
    const Half& half = link.halves[static_cast<size_t>(index)];
    result.node_end.recent += half.ends[0];
    result.switch_end.recent += half.ends[1];
    Add(result.probes_from, half.from);
    Add(result.probes_to, half.to);
    for (const PeerProbes& peer : half.peers) AddPeer(result.peers, peer);
  }
  if (result.probes_from.sent > 0) result.unanswered = link.unanswered;
  std::ranges::stable_partition(result.peers, [](const PeerProbes& p) { return p.count.lost > 0; });
  return result;
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/health_table.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "common/base/text.h"
#include "common/domain/counter_fields.h"

namespace ualink {
namespace {

// No temperature in degrees or power in dBm comes near it, and it fits 16 bits in hundredths.
constexpr float kLargestReading = 300;

// A device may report any number, and NaN fails every comparison.
std::optional<float> Plausible(std::optional<float> reading) {
  return reading && std::abs(*reading) < kLargestReading ? reading : std::nullopt;
}

uint64_t Growth(uint64_t before, uint64_t now) {
  return before <= now && now != UINT64_MAX ? now - before : 0;
}

size_t IndexOf(LinkSide side) { return static_cast<size_t>(side); }

}  // namespace

double Rounded(double reading) {
  return std::strtod(fmt::format("{:.4g}", reading).c_str(), nullptr);
}

FecCounts& FecCounts::operator+=(const FecCounts& other) {
  corrected_blocks = SaturatingAdd(corrected_blocks, other.corrected_blocks);
  uncorrectable_blocks = SaturatingAdd(uncorrectable_blocks, other.uncorrectable_blocks);
  return *this;
}

void HealthTable::Track(const Snapshot& snapshot) {
  for (Accelerator& accelerator : accelerators_) {
    if (!accelerator.view || snapshot.accelerators.contains(accelerator.view->id)) continue;
    ForgetNodeSide(accelerator);
    inventory_.ForgetModules(accelerator.view->id, LinkSide::kSwitch);
    accelerator = {};
  }
  for (const auto& [id, view] : snapshot.accelerators) {
    Accelerator& accelerator = accelerators_.at(id.value());
    if (accelerator.view != view) UpdateView(accelerator, view);
  }
  std::erase_if(devices_, [&](const auto& entry) {
    const PartId part = entry.first;
    const bool gone =
        (part.kind == PartKind::kNode && !snapshot.nodes.contains(NodeSlot(part.major))) ||
        (part.kind == PartKind::kSwitch && !snapshot.switches.contains({part.major, part.minor}));
    if (gone) inventory_.ForgetDevice(part);
    return gone;
  });
}

void HealthTable::ForgetNodeSide(Accelerator& accelerator) {
  const AcceleratorId id = accelerator.view->id;
  accelerator.ends[IndexOf(LinkSide::kNode)] = {};
  devices_.erase(PartId::Of(id));
  inventory_.ForgetDevice(PartId::Of(id));
  inventory_.ForgetModules(id, LinkSide::kNode);
}

// A link that trains again may settle at another error rate.
void HealthTable::Retrain(End& end) {
  end.trend = {};
  end.retrained = true;
}

void HealthTable::UpdateView(Accelerator& accelerator,
                             std::shared_ptr<const AcceleratorView> view) {
  const auto old = std::exchange(accelerator.view, view);
  if (!old) return;
  if (old->guid != view->guid) ForgetNodeSide(accelerator);
  for (const LinkSide side : kLinkSides) {
    std::vector<End>& ends = accelerator.ends[IndexOf(side)];
    ends.resize(std::min(ends.size(), view->links.size()));
    for (size_t port = 0; port < ends.size(); ++port) {
      const LinkView& was = old->links[port];
      const LinkView& is = view->links[port];
      const PartId link = PartId::Link(view->id, port);
      const bool flapped = is.carrier_losses > was.carrier_losses;
      if (flapped) troubled_.try_emplace(link);
      if (flapped || is.state == LinkState::kDown) {
        Retrain(ends[port]);
        ends[port].was_down = true;
      }
      if (side == LinkSide::kSwitch &&
          (was.far_switch != is.far_switch || was.switch_port != is.switch_port)) {
        ends[port] = {.retrained = true};
        inventory_.SetModule(link, side, {});
      }
    }
  }
}

void HealthTable::AddDevice(PartId part, const DeviceHealth& health, Time now) {
  inventory_.SetDevice(part, health.identity);
  if (health == DeviceHealth()) {
    devices_.erase(part);
  } else {
    devices_[part] = {now, Plausible(health.temperature_c)};
  }
}

// Nothing if no bit was corrected: that may as well be a counter which has not been updated.
// Without a count of bits, a corrected block is taken to have had one error, which is too low only
// near FEC's limit.
std::optional<double> HealthTable::ErrorRate(const End& before, const End& now,
                                             const LinkView& link) {
  const uint64_t errors = now.corrected_bits != kNoCount
                              ? Growth(before.corrected_bits, now.corrected_bits)
                              : Growth(before.corrected_blocks, now.corrected_blocks);
  const uint32_t mbps = std::max(link.node_end.speed_mbps, link.switch_end.speed_mbps);
  if (errors == 0 || mbps == 0 || before.was_down || now.sampled_at_s <= before.sampled_at_s)
    return std::nullopt;
  return static_cast<double>(errors) / (1e6 * mbps * (now.sampled_at_s - before.sampled_at_s));
}

FecCounts HealthTable::AddPort(PartId link, LinkSide side, const PortHealth& health, Time now) {
  Accelerator& accelerator = accelerators_.at(link.major);
  std::vector<End>& ends = accelerator.ends[IndexOf(side)];
  const bool is_blank = health == PortHealth();
  if (is_blank && link.minor >= ends.size()) return {};
  ends.resize(accelerator.view->links.size());
  End& end = ends.at(link.minor);
  const LinkView& view = accelerator.view->links[link.minor];
  const bool is_down = view.state == LinkState::kDown;

  // A module that has died may be unreadable, and is the very one whose number is needed.
  const bool keeps_module = is_down && health.module == PartIdentity();
  const bool replaced = !keeps_module && inventory_.SetModule(link, side, health.module);
  if (replaced) Retrain(end);
  if (is_blank && !keeps_module) {
    end = {.retrained = end.retrained};
    return {};
  }

  const auto hundredths = [](std::optional<float> reading) {
    return Plausible(reading) ? static_cast<int16_t>(std::lround(*reading * 100)) : kNoReading;
  };
  const End before = end;
  end = {.corrected_blocks = health.corrected_blocks.value_or(kNoCount),
         .corrected_bits = health.corrected_bits.value_or(kNoCount),
         .uncorrectable_blocks = health.uncorrectable_blocks.value_or(kNoCount),
         .trend = before.trend,
         .sampled_at_s = static_cast<uint32_t>(now.time_since_epoch() / std::chrono::seconds(1)),
         .temperature_c = hundredths(health.temperature_c),
         .rx_power_dbm = hundredths(health.rx_power_dbm),
         .tx_power_dbm = hundredths(health.tx_power_dbm),
         .retrained = before.retrained,
         .was_down = is_down};
  const std::optional<double> rate =
      health.pre_fec_ber ? health.pre_fec_ber : ErrorRate(before, end, view);
  if (rate && *rate > 0 && *rate < 1 && !is_down) end.trend.Add(*rate);

  const FecCounts added = {Growth(before.corrected_blocks, end.corrected_blocks),
                           Growth(before.uncorrectable_blocks, end.uncorrectable_blocks)};
  // Blocks are lost whenever a link goes down or trains.
  const bool lost_blocks = added.uncorrectable_blocks > 0 && !before.was_down;
  if (replaced || lost_blocks || end.trend.degrading()) troubled_[link] += added;
  return added;
}

std::optional<HealthTable::Device> HealthTable::FindDevice(PartId part) const {
  const auto found = devices_.find(part);
  return found == devices_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<EndHealth> HealthTable::FindEnd(PartId link, LinkSide side) const {
  const std::vector<End>& ends = accelerators_.at(link.major).ends[IndexOf(side)];
  if (link.minor >= ends.size() || ends[link.minor].sampled_at_s == 0) return std::nullopt;
  const End& end = ends[link.minor];
  const auto reading = [](int16_t hundredths) {
    return hundredths == kNoReading ? std::nullopt
                                    : std::optional(static_cast<float>(hundredths) / 100);
  };
  const auto count = [](uint64_t value) {
    return value == kNoCount ? std::nullopt : std::optional(value);
  };
  return EndHealth{.sampled_at = Time(std::chrono::seconds(end.sampled_at_s)),
                   .temperature_c = reading(end.temperature_c),
                   .rx_power_dbm = reading(end.rx_power_dbm),
                   .tx_power_dbm = reading(end.tx_power_dbm),
                   .corrected_blocks = count(end.corrected_blocks),
                   .uncorrectable_blocks = count(end.uncorrectable_blocks),
                   .trend = end.trend,
                   .retrained = end.retrained};
}

}  // namespace ualink

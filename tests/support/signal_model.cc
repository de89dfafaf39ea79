// SPDX-License-Identifier: Apache-2.0
#include "tests/support/signal_model.h"

#include <cmath>

#include "common/base/text.h"

namespace ualink::doctor {
namespace {

constexpr double kBitsInBlock = 5440;
enum Style { kCountsBits, kCountsBlocks, kGivesRate, kStyles };

}  // namespace

SignalModel::SignalModel(size_t links, uint32_t seed)
    : random_(seed), links_(links), replacements_(links, -1) {
  for (size_t link = 0; link < links; ++link) Replace(link);
}

double SignalModel::Between(double low, double high) {
  return low + (high - low) * static_cast<double>(random_() >> 11) * 0x1p-53;
}

void SignalModel::Replace(size_t link) {
  ++replacements_[link];
  for (End& end : links_[link]) {
    end.steady_log = Between(-10, -6);
    end.start = kNever;
  }
}

void SignalModel::Degrade(size_t link, LinkSide side, Time start, Duration decade) {
  End& end = links_[link][static_cast<size_t>(side)];
  end.start = start;
  end.decade = decade;
}

Time SignalModel::LosesFramesAt(size_t link, LinkSide side) const {
  const End& end = links_[link][static_cast<size_t>(side)];
  const double decades = std::log10(kRateOfLostFrames) - end.steady_log;
  return end.start + std::chrono::floor<Duration>(end.decade * decades);
}

PortHealth SignalModel::ReadEnd(End& end, int style, double bits, Time now) {
  const double risen = now > end.start ? 1.0 * (now - end.start) / end.decade : 0;
  const double noise = Between(-1, 1) * std::log10(3);
  const double rate = std::pow(10, end.steady_log + risen + noise);
  if (style == kGivesRate) return {.pre_fec_ber = rate};
  end.bits += bits * rate;
  end.blocks -= bits / kBitsInBlock * std::expm1(-kBitsInBlock * rate);
  PortHealth health = {.corrected_blocks = static_cast<uint64_t>(end.blocks)};
  if (style == kCountsBits) health.corrected_bits = static_cast<uint64_t>(end.bits);
  return health;
}

void SignalModel::Read(const Snapshot& snapshot, Time now, HealthTable& table) {
  const std::chrono::duration<double> elapsed = now - std::exchange(last_read_, now).value_or(now);
  const auto label = [&](PartId part, const DeviceView& device) {
    if (labelled_ && device.answers) table.AddDevice(part, {{"SN-" + device.name}}, now);
  };
  for (const auto& [slot, node] : snapshot.nodes) label(PartId::Of(slot), *node);
  for (const auto& [position, device] : snapshot.switches) label(PartId::Of(position), *device);
  for (const auto& [id, accelerator] : snapshot.accelerators) {
    for (size_t port = 0; port < accelerator->links.size(); ++port) {
      const LinkView& view = accelerator->links[port];
      const size_t link = id.value() * accelerator->links.size() + port;
      const double bits = 1e6 * view.node_end.speed_mbps * elapsed.count();
      for (const LinkSide side : kLinkSides) {
        const bool at_node = side == LinkSide::kNode;
        const int style =
            at_node || !view.far_switch ? kCountsBits : view.far_switch->tray % kStyles;
        PortHealth health = ReadEnd(links_[link][static_cast<size_t>(side)], style, bits, now);
        if (labelled_) health.module.serial = fmt::format("CABLE-{}-{}", link, replacements_[link]);
        if ((at_node ? view.node_end : view.switch_end).reported)
          table.AddPort(PartId::Link(id, port), side, health, now);
      }
    }
  }
}

}  // namespace ualink::doctor

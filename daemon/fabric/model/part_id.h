// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "common/domain/devices.h"

namespace ualink {

// In the order of the API's, and stored by number.
enum class PartKind { kLink, kStation, kAccelerator, kNode, kSwitch, kTray };

// A position in the rack. It stays the same when the hardware there is replaced.
struct PartId {
  PartKind kind = PartKind::kLink;
  uint16_t major = 0;
  uint16_t minor = 0;

  static PartId Link(AcceleratorId id, size_t port) {
    return {PartKind::kLink, id.value(), static_cast<uint16_t>(port)};
  }
  static PartId Of(AcceleratorId id) { return {PartKind::kAccelerator, id.value()}; }
  static PartId Of(NodeSlot slot) { return {PartKind::kNode, slot.value()}; }
  static PartId Of(SwitchPosition at) { return {PartKind::kSwitch, at.tray, at.slot}; }
  static PartId Tray(uint16_t tray) { return {PartKind::kTray, tray}; }

  bool operator==(const PartId&) const = default;
  std::strong_ordering operator<=>(const PartId&) const = default;
};

// A part as people call it.
struct PartName {
  PartKind kind = PartKind::kLink;
  std::string name;

  bool operator==(const PartName&) const = default;
};

// Where a link runs.
struct LinkPlace {
  NodeSlot node;
  AcceleratorId accelerator;
  uint16_t station = 0;
  uint16_t port = 0;
  std::optional<SwitchPosition> far_switch;

  // The part of this kind that the link belongs to.
  std::optional<PartId> Part(PartKind kind) const {
    switch (kind) {
      case PartKind::kLink:
        return PartId::Link(accelerator, port);
      case PartKind::kStation:
        return PartId{kind, accelerator.value(), station};
      case PartKind::kAccelerator:
        return PartId::Of(accelerator);
      case PartKind::kNode:
        return PartId::Of(node);
      case PartKind::kSwitch:
      case PartKind::kTray:
        break;
    }
    if (!far_switch) return std::nullopt;
    return kind == PartKind::kTray ? PartId::Tray(far_switch->tray) : PartId::Of(*far_switch);
  }

  bool IsOn(PartId part) const { return Part(part.kind) == part; }
};

inline constexpr PartKind kPartKinds[] = {PartKind::kLink,        PartKind::kStation,
                                          PartKind::kAccelerator, PartKind::kNode,
                                          PartKind::kSwitch,      PartKind::kTray};

}  // namespace ualink

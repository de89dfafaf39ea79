// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ualink {

// An integer type that does not convert to or from other kinds of ID.
template <typename Tag, typename Number>
class StrongId {
 public:
  constexpr StrongId() = default;
  constexpr explicit StrongId(Number value) : value_(value) {}

  constexpr Number value() const { return value_; }
  constexpr StrongId Next() const { return StrongId(static_cast<Number>(value_ + 1)); }

  friend constexpr bool operator==(StrongId, StrongId) = default;
  friend constexpr std::strong_ordering operator<=>(StrongId a, StrongId b) {
    return a.value_ <=> b.value_;
  }

 private:
  Number value_ = 0;
};

using AcceleratorId = StrongId<struct AcceleratorIdTag, uint16_t>;
using NodeSlot = StrongId<struct NodeSlotTag, uint16_t>;
// Never reused, unlike the vPod's VLAN.
using VpodId = StrongId<struct VpodIdTag, uint32_t>;
using VlanId = StrongId<struct VlanIdTag, uint16_t>;
// A switch, and which of an accelerator's links to it.
using PlaneId = StrongId<struct PlaneIdTag, uint16_t>;
// Rises each time a manager takes charge of the domain.
using Term = StrongId<struct TermTag, uint64_t>;
// Rises with each write within a term.
using Generation = StrongId<struct GenerationTag, uint64_t>;
// Rises with each change that a caller makes.
using Revision = StrongId<struct RevisionTag, uint64_t>;
// Rises by one with each event.
using EventRevision = StrongId<struct EventRevisionTag, uint64_t>;
// Chosen at random when a manager's state is first made.
using FabricId = StrongId<struct FabricIdTag, uint32_t>;
// Names a vPod's key, and tells nothing of it. Random; 0 is no key.
using KeyId = StrongId<struct KeyIdTag, uint64_t>;
// The first byte on the wire is bits 47 to 40.
using MacAddress = StrongId<struct MacAddressTag, uint64_t>;

inline constexpr size_t kMaxAccelerators = 1024;
// The most nodes and GUIDs that one request may name. A layout file may name as many IDs too.
inline constexpr size_t kMaxMemberNames = 4096;
inline constexpr VpodId kNoVpod{0};
inline constexpr KeyId kNoKey{0};

// 02:55:PP:PP:II:II
constexpr MacAddress PortAddress(PlaneId plane, AcceleratorId id) {
  return MacAddress(uint64_t{0x0255} << 32 | uint64_t{plane.value()} << 16 | id.value());
}

// The accelerator that has this address, if it is one of ours.
constexpr std::optional<AcceleratorId> OwnerOf(MacAddress address) {
  if (address.value() >> 32 != 0x0255) return std::nullopt;
  return AcceleratorId(static_cast<uint16_t>(address.value()));
}

}  // namespace ualink

template <typename Tag, typename Number>
struct fmt::formatter<ualink::StrongId<Tag, Number>> : fmt::formatter<Number> {
  template <typename Context>
  auto format(ualink::StrongId<Tag, Number> id, Context& context) const {
    return fmt::formatter<Number>::format(id.value(), context);
  }
};

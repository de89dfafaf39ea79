// SPDX-License-Identifier: Apache-2.0
//
// VLAN IDs and MAC addresses to and from the text of a path's keys.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/domain/devices.h"
#include "common/net/gnmi/schema.h"

namespace ualink::oc {

// Where most switches put a port that has no VLAN.
inline constexpr VlanId kDefaultVlan{1};

// Nothing outside 1 to 4094.
std::optional<VlanId> ToVlan(uint64_t number);
std::optional<VlanId> ParseVlan(std::string_view text);

// 02:55:00:01:00:0a
std::optional<MacAddress> ParseMac(std::string_view text);
std::string FormatMac(MacAddress mac);

Keys VlanKeys(std::string_view instance, VlanId vlan);
Keys MacKeys(std::string_view instance, const MacKey& key);
std::optional<MacKey> ParseMacKeys(const Keys& keys);

}  // namespace ualink::oc

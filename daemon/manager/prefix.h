// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace ualink {

// A range of IPv4 or IPv6 addresses.
class Prefix {
 public:
  // Takes ADDRESS/LENGTH, or an address alone.
  static std::optional<Prefix> Parse(const std::string& text);

  // False for anything but a literal address, so that a neighbour cannot have a name looked up.
  bool Contains(const std::string& address) const;

 private:
  bool ipv6_ = false;
  std::array<uint8_t, 16> bytes_{};
  unsigned length_ = 0;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/prefix.h"

#include <arpa/inet.h>

#include "absl/strings/numbers.h"

namespace ualink {

std::optional<Prefix> Prefix::Parse(const std::string& text) {
  if (text.find('\0') != std::string::npos) return std::nullopt;
  const size_t slash = text.find('/');
  const std::string address = text.substr(0, slash);
  Prefix prefix;
  prefix.ipv6_ = address.find(':') != std::string::npos;
  if (inet_pton(prefix.ipv6_ ? AF_INET6 : AF_INET, address.c_str(), prefix.bytes_.data()) != 1) {
    return std::nullopt;
  }
  const unsigned bits = prefix.length_ = prefix.ipv6_ ? 128 : 32;
  if (slash == std::string::npos) return prefix;
  if (!absl::SimpleAtoi(text.substr(slash + 1), &prefix.length_) || prefix.length_ > bits) {
    return std::nullopt;
  }
  return prefix;
}

bool Prefix::Contains(const std::string& address) const {
  const std::optional<Prefix> other = Parse(address);
  if (!other || address.find('/') != std::string::npos || other->ipv6_ != ipv6_) return false;
  for (unsigned bit = 0; bit < length_; ++bit) {
    if ((bytes_[bit / 8] ^ other->bytes_[bit / 8]) & (0x80 >> bit % 8)) return false;
  }
  return true;
}

}  // namespace ualink

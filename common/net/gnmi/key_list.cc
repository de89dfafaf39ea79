// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/key_list.h"

#include <cassert>
#include <cstdint>

namespace ualink::oc {
namespace {

constexpr size_t kLengthBytes = 2;

std::string_view TakeKey(std::string_view& bytes) {
  const size_t length = static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]);
  const std::string_view key = bytes.substr(kLengthBytes, length);
  bytes.remove_prefix(kLengthBytes + length);
  return key;
}

}  // namespace

size_t Keys::size() const {
  size_t count = 0;
  for (std::string_view rest = bytes(); !rest.empty(); TakeKey(rest)) ++count;
  return count;
}

std::string_view Keys::operator[](size_t index) const {
  std::string_view rest = bytes();
  for (; index > 0; --index) TakeKey(rest);
  return TakeKey(rest);
}

void Keys::push_back(std::string_view key) {
  assert(key.size() <= UINT16_MAX);
  const size_t at = bytes_.size();
  bytes_.resize(at + kLengthBytes + key.size());
  bytes_[at] = static_cast<char>(key.size() >> 8);
  bytes_[at + 1] = static_cast<char>(key.size());
  key.copy(bytes_.data() + at + kLengthBytes, key.size());
}

Keys Keys::Resized(size_t count) const {
  Keys keys = *this;
  std::string_view rest = bytes();
  for (; count > 0 && !rest.empty(); --count) TakeKey(rest);
  if (!rest.empty()) keys.bytes_.resize(bytes_.size() - rest.size());
  for (; count > 0; --count) keys.push_back(kAnyKey);
  return keys;
}

bool Keys::HasWildcard() const {
  for (std::string_view rest = bytes(); !rest.empty();) {
    if (TakeKey(rest) == kAnyKey) return true;
  }
  return false;
}

Keys Keys::BeforeWildcard() const {
  size_t count = 0;
  for (std::string_view rest = bytes(); !rest.empty() && TakeKey(rest) != kAnyKey;) ++count;
  return Resized(count);
}

bool Keys::Fits(const Keys& pattern) const {
  std::string_view keys = bytes();
  std::string_view wanted = pattern.bytes();
  while (!keys.empty() && !wanted.empty()) {
    const std::string_view key = TakeKey(keys);
    const std::string_view one = TakeKey(wanted);
    if (one != kAnyKey && one != key) return false;
  }
  return keys.empty() && wanted.empty();
}

}  // namespace ualink::oc

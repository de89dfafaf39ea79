// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/value.h"

#include <charconv>

#include "common/base/text.h"

namespace ualink::oc {
namespace {

std::optional<uint64_t> AsNumber(const Value& value) {
  if (const auto* number = std::get_if<uint64_t>(&value)) return *number;
  if (const auto* text = std::get_if<std::string>(&value)) return ParseNumber(*text);
  return std::nullopt;
}

std::string Describe(Type type) {
  switch (type) {
    case Type::kBool:
      return "true or false";
    case Type::kUint16:
      return "a whole number from 0 to 65535";
    case Type::kUint64:
      return "a whole number of at most 64 bits, with no sign";
    case Type::kVlanList:
      return "a list of VLAN IDs";
    case Type::kString:
    case Type::kIdentity:
      break;
  }
  return fmt::format("a string of at most {} bytes", kMaxStringBytes);
}

// Converts `scalar` to the type of `leaf`. Nothing if it does not fit.
std::optional<Value> ConvertToLeafType(const Node& leaf, Value scalar) {
  const Type type = leaf.leaf->type;
  switch (type) {
    case Type::kBool:
      if (!std::holds_alternative<bool>(scalar)) return std::nullopt;
      return scalar;
    case Type::kVlanList:
      if (!std::holds_alternative<std::vector<uint64_t>>(scalar)) return std::nullopt;
      return scalar;
    case Type::kUint16:
    case Type::kUint64: {
      const std::optional<uint64_t> number = AsNumber(scalar);
      if (!number || (type == Type::kUint16 && *number > UINT16_MAX)) return std::nullopt;
      return *number;
    }
    case Type::kString:
    case Type::kIdentity:
      break;
  }
  auto* text = std::get_if<std::string>(&scalar);
  if (text == nullptr || text->size() > kMaxStringBytes) return std::nullopt;
  if (type == Type::kIdentity) return std::string(WithoutModule(*text));
  return CanonicalKey(leaf.name, std::move(*text));
}

}  // namespace

std::optional<uint64_t> ParseNumber(std::string_view text) {
  if (text.size() > 1 && text.front() == '0') return std::nullopt;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

bool AppendVlans(const Value& element, std::vector<uint64_t>& vlans) {
  std::optional<uint64_t> first = AsNumber(element);
  std::optional<uint64_t> last = first;
  if (const auto* text = std::get_if<std::string>(&element); text != nullptr && !first) {
    const size_t dots = text->find("..");
    if (dots == std::string::npos) return false;
    first = ParseNumber(text->substr(0, dots));
    last = ParseNumber(text->substr(dots + 2));
  }
  if (!first || !last || *first < 1 || *first > *last || *last > kMaxVlanId) return false;
  if (vlans.size() + (*last - *first) >= kMaxVlanId) return false;
  for (uint64_t vlan = *first; vlan <= *last; ++vlan) vlans.push_back(vlan);
  return true;
}

absl::Status InvalidAt(const Location& location, std::string_view problem) {
  return absl::InvalidArgumentError(
      fmt::format("{}: {}", Printable(FormatPath(PathOf(location))), problem));
}

absl::Status AppendLeaf(const Location& at, std::optional<Value> value,
                        std::vector<LeafValue>& leaves) {
  if (at.keys.HasWildcard()) return InvalidAt(at, "a value needs every key; give the missing one");
  if (value) value = ConvertToLeafType(*at.node, *std::move(value));
  if (!value) return InvalidAt(at, "the value must be " + Describe(at.node->leaf->type));
  leaves.push_back({at, std::move(value)});
  return absl::OkStatus();
}

}  // namespace ualink::oc

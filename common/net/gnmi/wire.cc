// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/wire.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/value.h"

namespace ualink::oc {
namespace {

absl::Status AppendElements(const gnmi::Path& part, Path& path) {
  if (!part.origin().empty() && part.origin() != "openconfig") {
    return absl::UnimplementedError(
        fmt::format("origin {} is not supported; use \"openconfig\"", Quoted(part.origin())));
  }
  if (part.elem().empty() && !part.element().empty()) {
    return absl::InvalidArgumentError("a path uses the obsolete field \"element\"; use \"elem\"");
  }
  if (path.size() + part.elem().size() > kMaxPathDepth) {
    return absl::InvalidArgumentError(
        fmt::format("a path may have at most {} elements", kMaxPathDepth));
  }
  path.reserve(path.size() + part.elem().size());
  for (const gnmi::PathElem& elem : part.elem()) {
    PathElement& element = path.emplace_back(PathElement{elem.name(), {}});
    for (const auto& [name, value] : elem.key()) {
      if (value.size() > kMaxKeyBytes) {
        return absl::InvalidArgumentError(
            fmt::format("key {} may have at most {} bytes", Quoted(name), kMaxKeyBytes));
      }
      element.keys.emplace_back(name, value);
    }
    std::ranges::sort(element.keys);  // protobuf's maps have no order
  }
  return absl::OkStatus();
}

void AppendElements(const Node& node, const Keys& keys, gnmi::Path& out) {
  if (node.parent == nullptr) return;
  AppendElements(*node.parent, keys, out);
  gnmi::PathElem& elem = *out.add_elem();
  elem.set_name(node.name);
  size_t index = node.parent->key_count;
  for (const std::string& name : node.key_names) (*elem.mutable_key())[name] = keys[index++];
}

std::optional<Value> ScalarOf(const gnmi::TypedValue& value) {
  if (value.has_bool_val()) return value.bool_val();
  if (value.has_uint_val()) return value.uint_val();
  if (value.has_int_val() && value.int_val() >= 0) return static_cast<uint64_t>(value.int_val());
  if (value.has_string_val()) return value.string_val();
  return std::nullopt;
}

std::optional<Value> ValueOf(const gnmi::TypedValue& value) {
  if (!value.has_leaflist_val()) return ScalarOf(value);
  std::vector<uint64_t> vlans;
  for (const gnmi::TypedValue& element : value.leaflist_val().element()) {
    const std::optional<Value> scalar = ScalarOf(element);
    if (!scalar || !AppendVlans(*scalar, vlans)) return std::nullopt;
  }
  return vlans;
}

void EncodeScalar(const Value& value, gnmi::TypedValue& out) {
  if (const auto* flag = std::get_if<bool>(&value)) {
    out.set_bool_val(*flag);
  } else if (const auto* number = std::get_if<uint64_t>(&value)) {
    out.set_uint_val(*number);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    out.set_string_val(*text);
  } else {
    gnmi::ScalarArray& list = *out.mutable_leaflist_val();
    for (const uint64_t vlan : std::get<std::vector<uint64_t>>(value)) {
      list.add_element()->set_uint_val(vlan);
    }
  }
}

}  // namespace

absl::StatusOr<Path> DecodePath(const gnmi::Path& prefix, const gnmi::Path& path) {
  Path joined;
  RETURN_IF_ERROR(AppendElements(prefix, joined));
  RETURN_IF_ERROR(AppendElements(path, joined));
  if (std::ranges::count(joined, "...", &PathElement::name) > kMaxEllipses) {
    return absl::InvalidArgumentError(
        fmt::format("a path may have \"...\" at most {} times", kMaxEllipses));
  }
  return joined;
}

absl::StatusOr<std::vector<Location>> Locate(const gnmi::Path& prefix, const gnmi::Path& path) {
  // The prefix is decoded again for each path of a notification, so its size must be bounded.
  constexpr size_t kMaxPrefixBytes = 16384;
  if (!prefix.elem().empty() && prefix.ByteSizeLong() > kMaxPrefixBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a prefix has more than {} bytes", kMaxPrefixBytes));
  }
  const absl::StatusOr<Path> joined = DecodePath(prefix, path);
  if (joined.ok()) return Match(*joined);
  if (absl::IsUnimplemented(joined.status())) return std::vector<Location>();
  return joined.status();
}

void EncodePath(const Path& path, gnmi::Path& out) {
  for (const PathElement& element : path) {
    gnmi::PathElem& elem = *out.add_elem();
    elem.set_name(element.name);
    for (const auto& [name, value] : element.keys) (*elem.mutable_key())[name] = value;
  }
}

void EncodePath(const Location& location, gnmi::Path& out) {
  AppendElements(*location.node, location.keys, out);
}

absl::Status DecodeValue(const Location& at, const gnmi::TypedValue& value, Unknown unknown,
                         std::vector<LeafValue>& leaves) {
  if (value.has_json_ietf_val()) return FromJson(at, value.json_ietf_val(), unknown, leaves);
  if (value.has_json_val()) return FromJson(at, value.json_val(), unknown, leaves);
  if (!at.node->leaf) return InvalidAt(at, "this is not a leaf; give its value as JSON");
  return AppendLeaf(at, ValueOf(value), leaves);
}

std::vector<LeafValue> ReadableLeaves(const gnmi::Notification& notification) {
  std::vector<LeafValue> leaves;
  for (const gnmi::Update& update : notification.update()) {
    const auto tops = Locate(notification.prefix(), update.path());
    if (!tops.ok() || tops->size() != 1) continue;
    DecodeValue(tops->front(), update.val(), Unknown::kSkip, leaves).IgnoreError();
  }
  return leaves;
}

void EncodeUpdates(const Location& top, std::span<const LeafValue> leaves, gnmi::Encoding encoding,
                   google::protobuf::RepeatedPtrField<gnmi::Update>& out) {
  const auto add = [&](const Location& at) -> gnmi::TypedValue& {
    gnmi::Update& update = *out.Add();
    EncodePath(at, *update.mutable_path());
    return *update.mutable_val();
  };
  if (encoding == gnmi::PROTO) {
    for (const LeafValue& leaf : leaves) EncodeScalar(*leaf.value, add(leaf.location));
  } else if (encoding == gnmi::JSON_IETF) {
    add(top).set_json_ietf_val(ToJson(*top.node, leaves, JsonEncoding::kIetf));
  } else {
    add(top).set_json_val(ToJson(*top.node, leaves, JsonEncoding::kPlain));
  }
}

}  // namespace ualink::oc

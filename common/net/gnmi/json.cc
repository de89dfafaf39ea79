// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/value.h"

namespace ualink::oc {
namespace {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

// Builds the document of a subtree from its leaves. Members are in the schema's order.
class DocumentBuilder {
 public:
  using Leaves = std::span<const LeafValue*>;

  DocumentBuilder(const Node& top, JsonEncoding encoding)
      : top_(top), ietf_(encoding == JsonEncoding::kIetf) {}

  // Reorders `leaves`, which lie at or below `node`.
  OrderedJson Build(const Node& node, Leaves leaves) const {
    if (node.leaf && !leaves.empty()) return BuildValue(*node.leaf, *leaves.back()->value);
    OrderedJson::object_t members;
    members.reserve(node.children.size());  // Growing would copy every member's subtree.
    // An entry of a list shows its keys, whether or not they are among the leaves.
    const bool adds_keys = &node != &top_ && !node.key_names.empty();
    if (adds_keys) AddKeys(node, leaves.front()->location.keys, members);
    for (const Node& child : node.children) {
      const auto others = std::ranges::partition(
          leaves, [&](const LeafValue* leaf) { return child.IsAtOrAbove(*leaf->location.node); });
      const Leaves own = leaves.first(leaves.size() - others.size());
      leaves = leaves.subspan(own.size());
      // A list's only leaves are its keys.
      if (own.empty() || (adds_keys && child.leaf)) continue;
      members.emplace_back(NameOf(child),
                           child.key_names.empty() ? Build(child, own) : BuildList(child, own));
    }
    return OrderedJson(std::move(members));
  }

 private:
  OrderedJson BuildList(const Node& list, Leaves leaves) const {
    const auto keys_of = [](const LeafValue* leaf) -> const Keys& { return leaf->location.keys; };
    std::ranges::sort(leaves, {}, keys_of);
    OrderedJson entries = OrderedJson::array();
    while (!leaves.empty()) {
      const Keys entry = keys_of(leaves.front()).Resized(list.key_count);
      size_t count = 1;
      while (count < leaves.size() && keys_of(leaves[count]).StartsWith(entry)) ++count;
      entries.push_back(Build(list, leaves.first(count)));
      leaves = leaves.subspan(count);
    }
    return entries;
  }

  void AddKeys(const Node& list, const Keys& keys, OrderedJson::object_t& members) const {
    size_t index = list.parent->key_count;
    for (const std::string& name : list.key_names) {
      const Node& key = *list.Child(name);
      const std::string_view text = keys[index++];
      const auto number = key.leaf->type == Type::kString ? std::nullopt : ParseNumber(text);
      members.emplace_back(NameOf(key),
                           number ? BuildValue(*key.leaf, *number) : OrderedJson(text));
    }
  }

  std::string NameOf(const Node& node) const {
    const bool qualified = ietf_ && (node.parent == &top_ || node.module != node.parent->module);
    return qualified ? node.module + ':' + node.name : node.name;
  }

  OrderedJson BuildValue(const Leaf& leaf, const Value& value) const {
    if (const auto* text = std::get_if<std::string>(&value);
        text != nullptr && ietf_ && leaf.type == Type::kIdentity) {
      return fmt::format("{}:{}", leaf.identity_module, *text);
    }
    if (const auto* number = std::get_if<uint64_t>(&value);
        number != nullptr && ietf_ && leaf.type == Type::kUint64) {
      return std::to_string(*number);
    }
    return std::visit([](const auto& alternative) { return OrderedJson(alternative); }, value);
  }

  const Node& top_;
  const bool ietf_;
};

// The parser has no limit on depth and allocates for every level, so this is checked first.
bool NestsTooDeeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxJsonDepth; ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return depth > kMaxJsonDepth;
}

std::optional<Value> ScalarOf(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return json.get<uint64_t>();
  if (json.is_string()) return json.get<std::string>();
  return std::nullopt;
}

std::optional<Value> ValueOf(const Json& json) {
  if (!json.is_array()) return ScalarOf(json);
  std::vector<uint64_t> vlans;
  for (const Json& element : json) {
    const std::optional<Value> scalar = ScalarOf(element);
    if (!scalar || !AppendVlans(*scalar, vlans)) return std::nullopt;
  }
  return vlans;
}

std::optional<std::string> KeyOf(const Json& entry, const std::string& name) {
  for (auto member = entry.begin(); entry.is_object() && member != entry.end(); ++member) {
    if (WithoutModule(member.key()) != name) continue;
    if (member->is_number_unsigned()) return member->dump();
    if (member->is_string()) return CanonicalKey(name, member->get<std::string>());
  }
  return std::nullopt;
}

// Some peers put a node's JSON inside an object that has the node's own name as its one member.
const Json& Unwrapped(const Node& node, const Json& json) {
  const bool wrapped = json.is_object() && json.size() == 1 &&
                       WithoutModule(json.begin().key()) == node.name &&
                       node.Child(node.name) == nullptr;
  return wrapped ? json.front() : json;
}

// Collects the leaves of a document, and checks each against the schema.
class DocumentReader {
 public:
  DocumentReader(Unknown unknown, std::vector<LeafValue>& leaves)
      : unknown_(unknown), leaves_(leaves) {}

  absl::Status Read(const Location& at, const Json& json) {
    if (at.node->leaf) return AppendLeaf(at, ValueOf(json), leaves_);
    if (at.node->key_names.empty()) return ReadMembers(at, json);
    if (!json.is_array()) return ReadEntry(at, json);
    for (const Json& entry : json) RETURN_IF_ERROR(ReadEntry(at, entry));
    return absl::OkStatus();
  }

 private:
  // Takes from the entry the keys that the path left open.
  absl::Status ReadEntry(const Location& open, const Json& json) {
    const Node& list = *open.node;
    const size_t first_key = list.parent->key_count;
    Location at{&list, open.keys.Resized(first_key)};
    for (size_t i = 0; i < list.key_names.size(); ++i) {
      std::optional<std::string> key(open.keys[first_key + i]);
      if (key == kAnyKey) key = KeyOf(json, list.key_names[i]);
      if (!key || key->size() > kMaxKeyBytes) {
        return InvalidAt(open, fmt::format("each entry needs the key \"{}\", of at most {} bytes",
                                           list.key_names[i], kMaxKeyBytes));
      }
      at.keys.push_back(*std::move(key));
    }
    // An entry exists even if it has no member.
    for (size_t i = 0; i < list.key_names.size(); ++i) {
      if (json.contains(list.key_names[i])) continue;
      RETURN_IF_ERROR(AppendLeaf({list.Child(list.key_names[i]), at.keys},
                                 std::string(at.keys[first_key + i]), leaves_));
    }
    return ReadMembers(at, json);
  }

  absl::Status ReadMembers(const Location& at, const Json& json) {
    if (!json.is_object()) return InvalidAt(at, "the value must be a JSON object");
    for (auto member = json.begin(); member != json.end(); ++member) {
      if (const Node* child = at.node->Child(member.key())) {
        RETURN_IF_ERROR(Read({child, at.keys.Resized(child->key_count)}, member.value()));
      } else if (unknown_ == Unknown::kRefuse) {
        return InvalidAt(
            at, fmt::format("{} is not supported here; leave it out", Quoted(member.key())));
      }
    }
    return absl::OkStatus();
  }

  const Unknown unknown_;
  std::vector<LeafValue>& leaves_;
};

}  // namespace

std::string ToJson(const Node& top, std::span<const LeafValue> leaves, JsonEncoding encoding) {
  std::vector<const LeafValue*> order;
  order.reserve(leaves.size());
  for (const LeafValue& leaf : leaves) order.push_back(&leaf);
  return DocumentBuilder(top, encoding)
      .Build(top, order)
      .dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

absl::Status FromJson(const Location& top, std::string_view text, Unknown unknown,
                      std::vector<LeafValue>& leaves) {
  if (NestsTooDeeply(text)) {
    return InvalidAt(top, fmt::format("JSON may nest at most {} levels", kMaxJsonDepth));
  }
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return InvalidAt(top, "the value is not valid JSON");
  return DocumentReader(unknown, leaves).Read(top, Unwrapped(*top.node, json));
}

}  // namespace ualink::oc

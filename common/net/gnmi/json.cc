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

// Writes the text as it goes: for a switch's worth of leaves, a document in between costs most.
class Writer {
 public:
  using Leaves = std::span<const Reading*>;

  Writer(const Node& top, Dialect dialect) : top_(top), dialect_(dialect) {}

  // Sorts `leaves` on its way down.
  std::string Write(Leaves leaves) && {
    WriteNode(top_, leaves);
    return std::move(text_);
  }

 private:
  void WriteNode(const Node& node, Leaves leaves) {
    if (node.leaf && !leaves.empty()) return WriteValue(*node.leaf, *leaves.back()->value);
    text_ += '{';
    // An entry of a list shows its keys, whether or not they are among the leaves.
    const bool adds_keys = &node != &top_ && !node.key_names.empty();
    if (adds_keys) WriteKeys(node, leaves.front()->location.keys);
    for (auto child = node.children.begin(); child != node.children.end() && !leaves.empty();
         ++child) {
      const auto others = std::ranges::partition(
          leaves, [&](const Reading* leaf) { return child->Holds(*leaf->location.node); });
      const Leaves own = leaves.first(leaves.size() - others.size());
      leaves = leaves.subspan(own.size());
      // A list's only leaves are its keys.
      if (own.empty() || (adds_keys && child->leaf)) continue;
      WriteName(*child);
      child->key_names.empty() ? WriteNode(*child, own) : WriteList(*child, own);
    }
    text_ += '}';
  }

  void WriteList(const Node& list, Leaves leaves) {
    std::ranges::sort(leaves, {},
                      [](const Reading* leaf) -> const Keys& { return leaf->location.keys; });
    text_ += '[';
    while (!leaves.empty()) {
      const Keys entry = leaves.front()->location.keys.Resized(list.key_count);
      size_t count = 1;
      while (count < leaves.size() && leaves[count]->location.keys.StartsWith(entry)) ++count;
      Separate();
      WriteNode(list, leaves.first(count));
      leaves = leaves.subspan(count);
    }
    text_ += ']';
  }

  void WriteKeys(const Node& list, const Keys& keys) {
    size_t index = list.parent->key_count;
    for (const std::string& name : list.key_names) {
      const Node& key = *list.Child(name);
      const std::string_view text = keys[index++];
      WriteName(key);
      const auto number = key.leaf->type == Type::kString ? std::nullopt : ParseNumber(text);
      number ? WriteValue(*key.leaf, *number) : WriteString(text);
    }
  }

  void Separate() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  }

  void WriteName(const Node& node) {
    Separate();
    text_ += '"';
    if (dialect_ == Dialect::kIetf &&
        (node.parent == &top_ || node.module != node.parent->module)) {
      (text_ += node.module) += ':';
    }
    (text_ += node.name) += "\":";
  }

  void WriteValue(const Leaf& leaf, const Value& value) {
    const bool ietf = dialect_ == Dialect::kIetf;
    if (const auto* text = std::get_if<std::string>(&value)) {
      if (!ietf || leaf.type != Type::kIdentity) return WriteString(*text);
      WriteString(fmt::format("{}:{}", leaf.identity_module, *text));
    } else if (const auto* number = std::get_if<uint64_t>(&value)) {
      if (ietf && leaf.type == Type::kUint64) return WriteString(std::to_string(*number));
      text_ += std::to_string(*number);
    } else {
      text_ += std::visit([](const auto& held) { return Json(held).dump(); }, value);
    }
  }

  void WriteString(std::string_view text) {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, plain)) {
      ((text_ += '"') += text) += '"';
    } else {
      text_ += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
    }
  }

  const Node& top_;
  const Dialect dialect_;
  std::string text_;
};

// Asked before parsing, since the parser would first spend memory on every level.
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

class Reader {
 public:
  Reader(Unknown unknown, std::vector<Reading>& leaves) : unknown_(unknown), leaves_(leaves) {}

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
      at.keys.push_back(*key);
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
  std::vector<Reading>& leaves_;
};

}  // namespace

std::string ToJson(const Node& top, std::span<const Reading> leaves, Dialect dialect) {
  std::vector<const Reading*> order;
  order.reserve(leaves.size());
  for (const Reading& leaf : leaves) order.push_back(&leaf);
  return Writer(top, dialect).Write(order);
}

absl::Status FromJson(const Location& top, std::string_view text, Unknown unknown,
                      std::vector<Reading>& leaves) {
  if (NestsTooDeeply(text)) {
    return InvalidAt(top, fmt::format("JSON may nest at most {} levels", kMaxJsonDepth));
  }
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return InvalidAt(top, "the value is not valid JSON");
  return Reader(unknown, leaves).Read(top, Unwrapped(*top.node, json));
}

}  // namespace ualink::oc

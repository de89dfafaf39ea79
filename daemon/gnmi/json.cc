// SPDX-License-Identifier: Apache-2.0
#include "daemon/gnmi/json.h"

#include <map>
#include <nlohmann/json.hpp>

#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/gnmi/value.h"

namespace ualink::oc {
namespace {

using Json = nlohmann::json;

class Writer {
 public:
  Writer(const Node& top, Dialect dialect) : top_(top), dialect_(dialect) {}

  void Add(const Reading& leaf) {
    At(*leaf.location.node, leaf.location.keys) = Scalar(*leaf.location.node->leaf, *leaf.value);
  }

  std::string Text() const { return json_.dump(-1, ' ', false, Json::error_handler_t::replace); }

 private:
  Json& At(const Node& node, const Keys& keys) {
    if (&node == &top_) return json_;
    Json& member = At(*node.parent, keys)[Name(node)];
    if (node.key_names.empty()) return member;

    Location entry{&node, keys};
    entry.keys.resize(node.key_count);
    const auto [position, added] = positions_.try_emplace(std::move(entry), member.size());
    if (added) member.push_back(NewEntry(node, keys));
    return member[position->second];
  }

  Json NewEntry(const Node& list, const Keys& keys) const {
    Json entry = Json::object();
    size_t index = list.parent->key_count;
    for (const std::string& name : list.key_names) {
      const Node& key = *list.Child(name);
      const Value text = keys[index++];
      entry[name] = Scalar(*key.leaf, Conform(key, text).value_or(text));
    }
    return entry;
  }

  std::string Name(const Node& node) const {
    const bool new_module = node.parent == &top_ || node.module != node.parent->module;
    return dialect_ == Dialect::kIetf && new_module ? node.module + ':' + node.name : node.name;
  }

  Json Scalar(const Leaf& leaf, const Value& value) const {
    if (dialect_ == Dialect::kIetf && leaf.type == Type::kUint64) {
      return std::to_string(std::get<uint64_t>(value));
    }
    if (dialect_ == Dialect::kIetf && leaf.type == Type::kIdentity) {
      return fmt::format("{}:{}", leaf.identity_module, std::get<std::string>(value));
    }
    return std::visit([](const auto& held) { return Json(held); }, value);
  }

  const Node& top_;
  const Dialect dialect_;
  Json json_ = Json::object();
  std::map<Location, size_t> positions_;  // of list entries in their arrays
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
    if (at.node->leaf) return ReadLeaf(at, ValueOf(json));
    if (at.node->key_names.empty()) return ReadMembers(at, json);
    if (!json.is_array()) return ReadEntry(at, json);
    for (const Json& entry : json) RETURN_IF_ERROR(ReadEntry(at, entry));
    return absl::OkStatus();
  }

 private:
  absl::Status ReadLeaf(const Location& at, std::optional<Value> value) {
    if (HasWildcard(at.keys)) return InvalidAt(at, "a value needs every key; give the missing one");
    if (value) value = Conform(*at.node, *std::move(value));
    if (!value) return WrongType(at);
    leaves_.push_back({at, std::move(value)});
    return absl::OkStatus();
  }

  // Takes from the entry the keys that the path left open.
  absl::Status ReadEntry(Location at, const Json& json) {
    const Node& list = *at.node;
    const size_t first_key = list.parent->key_count;
    for (size_t i = 0; i < list.key_names.size(); ++i) {
      std::string& key = at.keys[first_key + i];
      if (key != kAnyKey) continue;
      std::optional<std::string> given = KeyOf(json, list.key_names[i]);
      if (!given || given->size() > kMaxKeyBytes) {
        return InvalidAt(at, fmt::format("each entry needs the key \"{}\", of at most {} bytes",
                                         list.key_names[i], kMaxKeyBytes));
      }
      key = *std::move(given);
    }
    // An entry exists even if it has no member.
    for (size_t i = 0; i < list.key_names.size(); ++i) {
      RETURN_IF_ERROR(ReadLeaf({list.Child(list.key_names[i]), at.keys}, at.keys[first_key + i]));
    }
    return ReadMembers(at, json);
  }

  absl::Status ReadMembers(const Location& at, const Json& json) {
    if (!json.is_object()) return InvalidAt(at, "the value must be a JSON object");
    for (auto member = json.begin(); member != json.end(); ++member) {
      if (const Node* child = at.node->Child(member.key())) {
        Location below{child, at.keys};
        below.keys.resize(child->key_count, std::string(kAnyKey));
        RETURN_IF_ERROR(Read(below, member.value()));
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
  Writer writer(top, dialect);
  for (const Reading& leaf : leaves) writer.Add(leaf);
  return writer.Text();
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

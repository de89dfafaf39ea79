// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/packed_path.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

namespace ualink::oc {
namespace {

using google::protobuf::io::CodedOutputStream;

// A field's number, and the wire type of one that has a length.
constexpr char Tag(int number) { return static_cast<char>(number << 3 | 2); }
constexpr char kElem = Tag(3);   // of Path
constexpr char kName = Tag(1);   // of PathElem
constexpr char kEntry = Tag(2);  // of PathElem
constexpr char kKey = Tag(1);    // of a map's entry
constexpr char kValue = Tag(2);  // of a map's entry

size_t FieldSize(size_t length) { return 1 + CodedOutputStream::VarintSize64(length) + length; }

size_t EntrySize(const Node& list, size_t key, const Keys& keys) {
  return FieldSize(list.key_names[key].size()) +
         FieldSize(keys[list.parent->key_count + key].size());
}

size_t ElementSize(const Node& node, const Keys& keys) {
  size_t size = FieldSize(node.name.size());
  for (size_t key = 0; key < node.key_names.size(); ++key)
    size += FieldSize(EntrySize(node, key, keys));
  return size;
}

uint8_t* Begin(char tag, size_t length, uint8_t* out) {
  *out = tag;
  return CodedOutputStream::WriteVarint64ToArray(length, out + 1);
}

uint8_t* Write(char tag, std::string_view text, uint8_t* out) {
  return CodedOutputStream::WriteRawToArray(text.data(), static_cast<int>(text.size()),
                                            Begin(tag, text.size(), out));
}

// Nothing, and `bytes` as it was, unless they start with this field and its length is one byte.
std::optional<std::string_view> Take(char tag, std::string_view& bytes) {
  if (bytes.size() < 2 || bytes[0] != tag) return std::nullopt;
  const size_t length = static_cast<uint8_t>(bytes[1]);
  if (length >= 0x80 || length > bytes.size() - 2) return std::nullopt;
  const std::string_view value = bytes.substr(2, length);
  bytes.remove_prefix(2 + length);
  return value;
}

// `entries` must be exactly the list's keys, in any order.
bool UnpackKeys(const Node& list, std::string_view entries, Keys& keys) {
  absl::InlinedVector<std::optional<std::string_view>, 2> values(list.key_names.size());
  while (std::optional<std::string_view> entry = Take(kEntry, entries)) {
    const std::optional<std::string_view> name = Take(kKey, *entry);
    if (!name) return false;
    const auto known = std::ranges::find(list.key_names, *name);
    if (known == list.key_names.end()) return false;
    values[known - list.key_names.begin()] = Take(kValue, *entry);
    if (!entry->empty()) return false;
  }
  for (size_t key = 0; key < values.size(); ++key) {
    if (!values[key]) return false;
    keys.push_back(CanonicalKey(list.key_names[key], std::string(*values[key])));
  }
  return entries.empty();
}

}  // namespace

void PackPath(const Location& location, std::string& bytes) {
  const Keys& keys = location.keys;
  absl::InlinedVector<std::pair<const Node*, size_t>, 16> upwards;
  size_t size = 0;
  for (const Node* node = location.node; node->parent != nullptr; node = node->parent) {
    size += FieldSize(upwards.emplace_back(node, ElementSize(*node, keys)).second);
  }
  bytes.resize(size);
  auto* out = reinterpret_cast<uint8_t*>(bytes.data());
  for (auto element = upwards.rbegin(); element != upwards.rend(); ++element) {
    const Node& node = *element->first;
    out = Write(kName, node.name, Begin(kElem, element->second, out));
    for (size_t key = 0; key < node.key_names.size(); ++key) {
      out = Write(kKey, node.key_names[key], Begin(kEntry, EntrySize(node, key, keys), out));
      out = Write(kValue, keys[node.parent->key_count + key], out);
    }
  }
}

std::optional<Location> UnpackPath(Location from, std::string_view bytes) {
  while (std::optional<std::string_view> element = Take(kElem, bytes)) {
    const std::optional<std::string_view> name = Take(kName, *element);
    from.node = name ? from.node->Child(*name) : nullptr;
    if (from.node == nullptr) return std::nullopt;
    if (from.node->key_names.empty() && element->empty()) continue;
    if (!UnpackKeys(*from.node, *element, from.keys)) return std::nullopt;
  }
  if (!bytes.empty()) return std::nullopt;
  return from;
}

}  // namespace ualink::oc

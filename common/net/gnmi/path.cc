// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/path.h"

#include <optional>

#include "common/base/text.h"

namespace ualink::oc {
namespace {

std::string TakeUntil(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return std::string(taken);
}

bool Take(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<std::string> TakeKeyValue(std::string_view& text) {
  std::string value;
  while (!Take(text, ']')) {
    Take(text, '\\');
    if (text.empty()) return std::nullopt;
    value += text.front();
    text.remove_prefix(1);
  }
  return value;
}

std::optional<PathElement> TakeElement(std::string_view& text) {
  PathElement element{.name = TakeUntil(text, "/[]"), .keys = {}};
  if (element.name.empty()) return std::nullopt;
  while (Take(text, '[')) {
    std::string key = TakeUntil(text, "=]");
    if (key.empty() || !Take(text, '=')) return std::nullopt;
    std::optional<std::string> value = TakeKeyValue(text);
    if (!value) return std::nullopt;
    element.keys.emplace_back(std::move(key), *std::move(value));
  }
  if (!text.empty() && !Take(text, '/')) return std::nullopt;
  return element;
}

}  // namespace

absl::StatusOr<Path> ParsePath(std::string_view text) {
  Path path;
  std::string_view rest = text;
  Take(rest, '/');
  while (!rest.empty()) {
    std::optional<PathElement> element = TakeElement(rest);
    if (!element) {
      return absl::InvalidArgumentError(
          fmt::format("path {} is ill-formed; write it as /name/list[key=value]", Quoted(text)));
    }
    path.push_back(*std::move(element));
  }
  return path;
}

std::string FormatPath(const Path& path) {
  std::string text;
  for (const PathElement& element : path) {
    text += '/' + element.name;
    for (const auto& [key, value] : element.keys) {
      text += '[' + key + '=';
      for (const char c : value) {
        if (c == ']' || c == '\\') text += '\\';
        text += c;
      }
      text += ']';
    }
  }
  return text.empty() ? "/" : text;
}

std::string_view WithoutModule(std::string_view name) {
  const size_t colon = name.find(':');
  return colon == std::string_view::npos ? name : name.substr(colon + 1);
}

Keys Keys::Resized(size_t count) const {
  Keys resized;
  resized.keys_.reserve(count);
  for (size_t i = 0; i < count; ++i) resized.keys_.emplace_back(i < size() ? (*this)[i] : kAnyKey);
  return resized;
}

bool Keys::StartsWith(const Keys& leading) const {
  return std::ranges::mismatch(keys_, leading.keys_).in2 == leading.keys_.end();
}

bool Keys::Matches(const Keys& pattern) const {
  return std::ranges::equal(keys_, pattern.keys_, [](std::string_view key, std::string_view other) {
    return other == kAnyKey || other == key;
  });
}

std::strong_ordering Keys::operator<=>(const Keys& other) const {
  return std::lexicographical_compare_three_way(
      keys_.begin(), keys_.end(), other.keys_.begin(), other.keys_.end(),
      [](const std::string& a, const std::string& b) {
        return a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
      });
}

}  // namespace ualink::oc

// SPDX-License-Identifier: Apache-2.0
#include "common/base/yaml_file.h"

#include <yaml-cpp/yaml.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/yaml_limits.h"

namespace ualink {
namespace {

// The first mistake in a file. An unknown key comes before all others, because a misspelt key
// also makes the right one missing.
struct ParseErrors {
  std::string path;
  std::string unknown_key;
  std::string other;

  std::string Place(const YAML::Mark& mark) const {
    return mark.is_null() ? path : fmt::format("{}:{}", path, mark.line + 1);
  }
  const std::string& First() const { return unknown_key.empty() ? other : unknown_key; }
  void Add(const YAML::Mark& mark, std::string_view problem) {
    if (other.empty()) other = fmt::format("{}: {}", Place(mark), problem);
  }
};

std::string Trimmed(const YAML::Node& scalar) {
  return std::string(absl::StripAsciiWhitespace(scalar.Scalar()));
}

std::string CanonicalKey(const YAML::Node& key) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(Trimmed(key)), {{"-", "_"}, {" ", "_"}});
}

std::optional<uint64_t> ParseQuantity(const std::string& text, std::string_view unit) {
  std::string lower = absl::AsciiStrToLower(text);
  absl::string_view number = absl::StripSuffix(lower, absl::AsciiStrToLower(ToAbsl(unit)));
  number = absl::StripAsciiWhitespace(number);
  constexpr std::string_view kPrefixes = "kmgt";
  size_t prefix = number.empty() ? kPrefixes.npos : kPrefixes.find(number.back());
  // A bare 400 could be gigabits or bits.
  if (prefix == kPrefixes.npos) return std::nullopt;
  number.remove_suffix(1);
  double value = 0;
  if (!absl::SimpleAtod(number, &value)) return std::nullopt;
  value *= std::pow(1000.0, static_cast<double>(prefix + 1));
  if (!(value >= 1 && value <= 1e18)) return std::nullopt;
  return std::llround(value);
}

absl::StatusOr<std::string> ReadText(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxYamlFileBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) {
    return absl::NotFoundError(fmt::format("{}: {}; check the path", path, std::strerror(errno)));
  }
  text.resize(file.gcount());
  if (text.size() > kMaxYamlFileBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{}: larger than the limit of {} bytes; check that it is the right file", path,
                    kMaxYamlFileBytes));
  }
  return text;
}

std::string WithPlainLineEnds(const std::string& text) {
  // yaml-cpp ends no line at a lone CR. In UTF-16 that byte may be half of another character.
  if (text.find('\0') != std::string::npos) return text;
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

// The parser's own words do not show these causes.
std::string_view Remedy(std::string_view text) {
  if (text.find("\xc2\xa0") != text.npos) return "replace the no-break spaces with plain ones";
  if (text.find("\n\t") != text.npos) return "indent with spaces, not tabs";
  if (text.starts_with("```")) return "remove the lines of backquotes around it";
  return "correct that line";
}

}  // namespace

struct YamlMap::State {
  struct Entry {
    YAML::Mark mark;
    YAML::Node value;
  };

  ParseErrors& errors;
  YAML::Mark mark;
  std::map<std::string, Entry, std::less<>> entries;
  std::set<std::string, std::less<>> known;

  const Entry* Find(std::string_view key) {
    known.emplace(key);
    auto found = entries.find(key);
    return found == entries.end() ? nullptr : &found->second;
  }

  void Refuse(std::string_view key, std::string_view problem) {
    const Entry* entry = Find(key);
    errors.Add(entry ? entry->mark : mark, fmt::format("{}: {}", key, problem));
  }

  std::optional<std::string> Scalar(std::string_view key, bool optional) {
    const Entry* entry = Find(key);
    if (!entry) {
      if (!optional) Refuse(key, "missing; add this key");
    } else if (!entry->value.IsScalar()) {
      Refuse(key, entry->value.IsNull() ? "has no value; give one" : "takes one value, not many");
    } else {
      return Trimmed(entry->value);
    }
    return std::nullopt;
  }
};

namespace {

void ReadMapping(const YAML::Node& node, YAML::Mark mark, ParseErrors& errors,
                 const YamlMap::Reader& read) {
  if (!node.IsMap() && !node.IsNull()) {
    return errors.Add(node.Mark(), "not a mapping; write lines of the form \"key: value\"");
  }
  YamlMap::State state{.errors = errors, .mark = mark};
  for (const auto& item : node) {
    std::string key = CanonicalKey(item.first);
    if (!state.entries.insert({key, {item.first.Mark(), item.second}}).second) {
      errors.Add(item.first.Mark(), fmt::format("{} is given twice; remove one", Quoted(key)));
    }
  }
  YamlMap map(state);
  read(map);
  for (const auto& [key, entry] : state.entries) {
    if (state.known.contains(key) || !errors.unknown_key.empty()) continue;
    errors.unknown_key =
        fmt::format("{}: unknown key {}; the keys here are {}", errors.Place(entry.mark),
                    Quoted(key), fmt::join(state.known, ", "));
  }
}

}  // namespace

std::string YamlMap::String(std::string_view key, const std::optional<std::string>& fallback) {
  return state_.Scalar(key, fallback.has_value()).value_or(fallback.value_or(""));
}

std::string YamlMap::Name(std::string_view key, const std::optional<std::string>& fallback) {
  std::string name = String(key, fallback);
  if (Has(key) && !IsValidName(name)) {
    Refuse(key, fmt::format("{} is not a valid name; {}", Quoted(name), kNameRule));
  }
  return name;
}

int64_t YamlMap::Integer(std::string_view key, Range range, std::optional<int64_t> fallback) {
  if (auto text = state_.Scalar(key, fallback.has_value())) {
    int64_t value = 0;
    if (absl::SimpleAtoi(*text, &value) && value >= range.min && value <= range.max) return value;
    Refuse(key, fmt::format("{} is not allowed; give a whole number from {} to {}", Quoted(*text),
                            range.min, range.max));
  }
  return fallback.value_or(range.min);
}

bool YamlMap::Boolean(std::string_view key, std::optional<bool> fallback) {
  if (auto text = state_.Scalar(key, fallback.has_value())) {
    bool value = false;
    if (YAML::convert<bool>::decode(YAML::Node(absl::AsciiStrToLower(*text)), value)) return value;
    Refuse(key, fmt::format("{} is not allowed; write true or false", Quoted(*text)));
  }
  return fallback.value_or(false);
}

uint64_t YamlMap::Quantity(std::string_view key, std::string_view unit,
                           std::optional<uint64_t> fallback) {
  if (auto text = state_.Scalar(key, fallback.has_value())) {
    if (auto value = ParseQuantity(*text, unit)) return *value;
    Refuse(key, fmt::format("{} is not an amount; write a number and K, M, G or T, as in 400G{}",
                            Quoted(*text), unit));
  }
  return fallback.value_or(0);
}

std::vector<std::string> YamlMap::Strings(std::string_view key) {
  const State::Entry* entry = state_.Find(key);
  if (!entry) return {};
  if (entry->value.IsScalar()) return {Trimmed(entry->value)};
  std::vector<std::string> strings;
  for (const auto& item : entry->value) {
    if (entry->value.IsMap() || !item.IsScalar()) {
      Refuse(key, "not a list of plain values; write [one, two]");
      return {};
    }
    strings.push_back(Trimmed(item));
  }
  return strings;
}

void YamlMap::ForEach(std::string_view key, const Reader& read) {
  const State::Entry* entry = state_.Find(key);
  if (!entry || entry->value.IsNull()) return;
  if (!entry->value.IsSequence()) return Refuse(key, "not a list; start each item with \"- \"");
  for (const auto& item : entry->value) {
    ReadMapping(item, item.Mark(), state_.errors, read);
    if (!state_.errors.First().empty()) return;
  }
}

std::map<std::string, std::string> YamlMap::Mapping(std::string_view key) {
  const State::Entry* entry = state_.Find(key);
  std::map<std::string, std::string> mapping;
  if (!entry || entry->value.IsNull()) return mapping;
  if (!entry->value.IsMap()) {
    Refuse(key, "not a mapping; write lines of the form \"key: value\"");
    return mapping;
  }
  for (const auto& item : entry->value) {
    const std::string name = Quoted(item.first.Scalar());
    if (!item.first.IsScalar() || !item.second.IsScalar()) {
      Refuse(key, fmt::format("{} needs one value; write it, in quotes if it is empty", name));
    } else if (!mapping.emplace(item.first.Scalar(), item.second.Scalar()).second) {
      Refuse(key, fmt::format("{} is given twice; remove one", name));
    }
  }
  return mapping;
}

bool YamlMap::IsBlank(std::string_view key) { return Has(key) && state_.Find(key)->value.IsNull(); }

bool YamlMap::Has(std::string_view key) { return state_.Find(key) != nullptr; }

void YamlMap::Refuse(std::string_view key, std::string_view problem) {
  state_.Refuse(key, problem);
}

absl::Status ReadYamlFile(const std::string& path, const YamlMap::Reader& read) {
  ASSIGN_OR_RETURN(std::string text, ReadText(path));
  return ReadYamlText(path, text, read);
}

absl::Status ReadYamlText(const std::string& name, const std::string& text,
                          const YamlMap::Reader& read) {
  ParseErrors errors{.path = name};
  try {
    const std::string plain = WithPlainLineEnds(text);
    CheckYamlLimits(plain);
    std::vector<YAML::Node> documents = YAML::LoadAll(plain);
    for (size_t i = 1; i < documents.size(); ++i) {
      if (documents[i].IsNull()) continue;
      errors.Add(documents[i].Mark(), "a second document; remove the \"---\" above it");
    }
    ReadMapping(documents.empty() ? YAML::Node() : documents[0], YAML::Mark::null_mark(), errors,
                read);
  } catch (const YamlRefusal& refusal) {
    errors.Add(refusal.mark, refusal.problem);
  } catch (const YAML::Exception& error) {
    errors.Add(error.mark, fmt::format("not valid YAML ({}); {}", error.msg, Remedy(text)));
  }
  const std::string& first = errors.First();
  return first.empty() ? absl::OkStatus() : absl::InvalidArgumentError(first);
}

}  // namespace ualink

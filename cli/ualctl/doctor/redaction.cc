// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/redaction.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr char kRedacted[] = "[redacted]";
constexpr std::string_view kSecretWords[] = {"key",   "secret",     "passw",        "passphrase",
                                             "token", "credential", "authorization"};
// Fields of the API that count and list, and hold no secret. A label of such a name is a string.
constexpr std::string_view kHarmlessFields[] = {"key_count", "key_pending", "for_key"};
constexpr size_t kLongestName = 128;
constexpr size_t kNowhere = std::string_view::npos;

bool IsSecretName(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(name));
  return std::ranges::any_of(kSecretWords, [&](std::string_view word) {
    return memmem(lower.data(), lower.size(), word.data(), word.size()) != nullptr;
  });
}

// The word that `text` ends with, but for quotes and spaces.
std::string_view LastName(std::string_view text) {
  text.remove_prefix(text.size() - std::min(text.size(), kLongestName));
  text = text.substr(0, text.find_last_not_of(" \t\"'\\") + 1);
  return text.substr(text.find_last_of(" \t\"',;{[(:=") + 1);
}

// As in "--password VALUE".
size_t FindAfterOption(std::string_view line) {
  for (size_t at = line.find("--"); at != kNowhere; at = line.find("--", at)) {
    const size_t end = line.find_first_of(" \t=", at);
    if (end == kNowhere) break;
    if (line[end] != '=' && IsSecretName(line.substr(at, end - at))) return end;
    at = end;
  }
  return kNowhere;
}

// As in "password: VALUE" or "https://user:VALUE@host".
size_t FindAfterName(std::string_view line) {
  for (size_t at = line.find_first_of(":="); at != kNowhere;
       at = line.find_first_of(":=", at + 1)) {
    if (IsSecretName(LastName(line.substr(0, at)))) return at + 1;
    if (!line.substr(at).starts_with("://")) continue;
    const std::string_view rest = line.substr(at + 3);
    if (const size_t end = rest.find_first_of("@/ "); end != kNowhere && rest[end] == '@') {
      return at + 3;
    }
  }
  return kNowhere;
}

bool HoldsSecret(std::string_view name, const nlohmann::ordered_json& value) {
  return IsSecretName(name) &&
         (value.is_string() || std::ranges::count(kHarmlessFields, name) == 0);
}

void RedactValue(nlohmann::ordered_json& value) {
  if (value.is_string()) value = Redact(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    if (value.is_object() && HoldsSecret(item.key(), item.value())) {
      item.value() = kRedacted;
    } else {
      RedactValue(item.value());
    }
  }
}

}  // namespace

std::string Redact(std::string_view text) {
  std::string result;
  bool in_key = false;
  bool seen_key = false;
  size_t secret_indent = kNowhere;
  for (absl::string_view piece : absl::StrSplit(ToAbsl(text), '\n')) {
    const std::string_view line = ToStd(piece);
    const size_t indent = line.find_first_not_of(" \t\r");
    const bool item = indent != kNowhere && line.substr(indent).starts_with("- ");
    if (secret_indent != kNowhere &&
        (indent > secret_indent || (indent == secret_indent && item))) {
      continue;
    }
    // A comment does not end a block, however it is indented.
    if (secret_indent != kNowhere && line[indent] == '#') continue;
    secret_indent = kNowhere;
    if (line.find("PRIVATE KEY") != kNowhere && line.find("-----") != kNowhere) {
      const size_t begin = line.rfind("-----BEGIN"), end = line.rfind("-----END");
      // The text was cut inside a key.
      if (!in_key && begin == kNowhere && end != kNowhere && !seen_key) result.clear();
      if (!in_key) result.append(kRedacted).push_back('\n');
      seen_key = true;
      in_key = begin != kNowhere && (end == kNowhere || end < begin);
    } else if (!in_key) {
      const size_t secret = std::min(FindAfterName(line), FindAfterOption(line));
      result.append(line.substr(0, secret));
      if (secret != kNowhere) {
        result.append(" ").append(kRedacted);
        secret_indent = item ? indent + 2 : indent;
      }
      result.push_back('\n');
    }
  }
  if (!result.empty() && (result.ends_with("\n\n") || !text.ends_with('\n'))) result.pop_back();
  return result;
}

std::string RedactJsonLine(std::string_view line) {
  // Nearly all lines have nothing that could be taken out, and parsing them is slow.
  if (!IsSecretName(line) && line.find('@') == kNowhere) return std::string(line);
  const bool more = line.ends_with(',');
  auto item = nlohmann::ordered_json::parse(line.substr(0, line.size() - more), nullptr,
                                            /*allow_exceptions=*/false);
  if (item.is_discarded()) return Redact(line);
  RedactValue(item);
  return fmt::format("  {}{}", item.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace),
                     more ? "," : "");
}

std::string RedactJson(std::string_view json) {
  auto value = nlohmann::ordered_json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return Redact(json);
  RedactValue(value);
  return value.dump(1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace ualink::ctl

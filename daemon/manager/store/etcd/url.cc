// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/url.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace ualink::etcd {
namespace {

constexpr absl::string_view kScheme = "etcd://";
constexpr size_t kMaxMembers = 16;
constexpr size_t kMaxPrefixBytes = 255;

absl::Status BadStore(std::string_view text, std::string_view cause) {
  return absl::InvalidArgumentError(
      fmt::format("{}: {}; write sqlite, or etcd://HOST:PORT,HOST:PORT,... with or without /PREFIX",
                  Quoted(text), cause));
}

}  // namespace

absl::StatusOr<std::optional<Url>> ParseStore(std::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(ToAbsl(text));
  if (absl::EqualsIgnoreCase(rest, "sqlite")) return std::optional<Url>();
  if (!absl::StartsWithIgnoreCase(rest, kScheme)) return BadStore(text, "no such kind of store");
  rest.remove_prefix(kScheme.size());
  if (absl::StrContains(rest, "://")) return BadStore(text, "only the first member has a scheme");
  const std::pair<std::string, std::string> halves = absl::StrSplit(rest, absl::MaxSplits('/', 1));

  Url url;
  for (absl::string_view member : absl::StrSplit(halves.first, ',', absl::SkipWhitespace())) {
    std::string address(absl::StripAsciiWhitespace(member));
    if (address.ends_with(']') || address.find(':') == address.npos) address += ":2379";
    const absl::StatusOr<Address> parsed = ParseAddress(address);
    if (!parsed.ok() || parsed->is_unix()) {
      return BadStore(text, Quoted(ToStd(member)) + " is not a member's address");
    }
    url.members.push_back(*parsed);
  }
  if (url.members.empty() || url.members.size() > kMaxMembers) {
    return BadStore(text, fmt::format("it must name 1 to {} members", kMaxMembers));
  }

  const std::vector<std::string> steps = absl::StrSplit(halves.second, '/', absl::SkipEmpty());
  if (halves.second.size() > kMaxPrefixBytes || !std::ranges::all_of(steps, IsValidName)) {
    return BadStore(text, fmt::format("a prefix is names with '/' between, in at most {} bytes",
                                      kMaxPrefixBytes));
  }
  url.prefix = steps.empty() ? "/ualink/" : fmt::format("/{}/", fmt::join(steps, "/"));
  return std::optional(std::move(url));
}

}  // namespace ualink::etcd

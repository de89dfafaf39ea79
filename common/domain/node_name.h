// SPDX-License-Identifier: Apache-2.0
#pragma once

// Sites write a host's name with its DNS domain or without, and in either letter case.

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "common/base/text.h"
#include "common/domain/ids.h"
#include "common/domain/refusal.h"

namespace ualink {

// "gpu5" may be "gpu5.example.org", but "gpu5.a.org" is not "gpu5.b.org".
inline bool MayBeSameHost(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return absl::StartsWithIgnoreCase(ToAbsl(b), ToAbsl(a)) &&
         (a.size() == b.size() || b[a.size()] == '.');
}

// The slot of the one node that `name` means. `nodes` maps slots to nodes, and `name_of` gives a
// node's own name, which counts before any other way to write it.
template <typename Nodes, typename NameOf>
absl::StatusOr<NodeSlot> FindNodeNamed(const Nodes& nodes, NameOf name_of, std::string_view name) {
  std::vector<std::pair<NodeSlot, std::string_view>> matches;
  for (const auto& [slot, node] : nodes) {
    if (name_of(node) == name) return slot;
    if (MayBeSameHost(name_of(node), name)) matches.emplace_back(slot, name_of(node));
  }
  if (matches.size() == 1) return matches[0].first;
  if (matches.empty()) {
    return Refuse(Reason::kNotFound,
                  fmt::format("node {} is unknown; see `ualctl node list`", Quoted(name)));
  }
  return Refuse(Reason::kInvalidRequest,
                fmt::format("node {} may be {} or {}; give its whole name", Quoted(name),
                            matches[0].second, matches[1].second));
}

}  // namespace ualink

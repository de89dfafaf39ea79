// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/difference.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink {
namespace {

IdSet Minus(const IdSet& a, const IdSet& b) {
  IdSet rest;
  std::ranges::set_difference(a, b, std::inserter(rest, rest.end()));
  return rest;
}

void DescribeSettings(const VpodRecord& before, const VpodRecord& after,
                      std::vector<std::string>& phrases) {
  for (const auto& [key, value] : after.labels) {
    const auto old = before.labels.find(key);
    if (old == before.labels.end() || old->second != value) {
      phrases.push_back(fmt::format("label {}={}", key, Quoted(value)));
    }
  }
  for (const auto& [key, value] : before.labels) {
    if (!after.labels.contains(key)) phrases.push_back("no label " + key);
  }
  if (before.tenant != after.tenant) {
    phrases.push_back(after.tenant.empty() ? "no tenant" : "tenant " + after.tenant);
  }
  if (before.encryption.has_value() != after.encryption.has_value()) {
    phrases.emplace_back(after.encryption ? "encrypted" : "not encrypted");
  }
  if (before.reduce != after.reduce) {
    phrases.emplace_back(after.reduce ? "reduces in the switches" : "reduces on the hosts");
  }
  if (before.floor != after.floor) {
    phrases.push_back(after.floor == Fraction() ? "no floor" : "floor " + after.floor.Text());
  }
}

}  // namespace

std::string NameAccelerators(const IdSet& ids) {
  if (ids.empty()) return "no accelerators";
  return fmt::format("accelerator{} {}", ids.size() == 1 ? "" : "s", FormatIds(ids));
}

std::optional<Difference> Compare(const VpodRecord* before, const VpodRecord* after) {
  if (!after) {
    return Difference{DifferenceKind::kDelete,
                      before->name,
                      {},
                      before->members,
                      NameAccelerators(before->members)};
  }
  const VpodRecord nothing;
  const VpodRecord& old = before ? *before : nothing;
  Difference difference{before ? DifferenceKind::kChange : DifferenceKind::kCreate, after->name,
                        Minus(after->members, old.members), Minus(old.members, after->members)};
  std::vector<std::string> phrases;
  if (!before) {
    phrases.push_back(NameAccelerators(after->members));
  } else if (!difference.added.empty()) {
    phrases.push_back("gains " + NameAccelerators(difference.added));
  }
  if (!difference.removed.empty())
    phrases.push_back("loses " + NameAccelerators(difference.removed));
  DescribeSettings(old, *after, phrases);
  if (phrases.empty()) return std::nullopt;
  difference.detail = fmt::format("{}", fmt::join(phrases, "; "));
  return difference;
}

std::vector<Difference> Compare(const std::map<VpodId, VpodRecord>& before,
                                const std::map<VpodId, VpodRecord>& after) {
  std::map<std::string, std::pair<const VpodRecord*, const VpodRecord*>> pairs;
  for (const auto& [id, record] : before) {
    if (record.live()) pairs[record.name].first = &record;
  }
  for (const auto& [id, record] : after) {
    if (record.live()) pairs[record.name].second = &record;
  }
  std::vector<Difference> differences;
  for (const auto& [name, pair] : pairs) {
    if (auto found = Compare(pair.first, pair.second)) differences.push_back(*std::move(found));
  }
  return differences;
}

}  // namespace ualink

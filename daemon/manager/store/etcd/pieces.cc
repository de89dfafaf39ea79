// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/pieces.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "daemon/manager/store/etcd/keys.h"
#include "ualink/store/v1/etcd_values.pb.h"

namespace ualink::etcd {
namespace {

constexpr size_t kDigits = 6;

std::string PartKey(std::string_view key, size_t number) {
  return fmt::format("{}{}/{:0{}}", keys::kParts, key, number, kDigits);
}

std::string PieceKey(size_t number) {
  return fmt::format("{}{:0{}}", keys::kStaged, number, kDigits);
}

// At least one.
std::vector<std::string> SplitBytes(const std::string& bytes) {
  std::vector<std::string> pieces;
  for (size_t at = 0; at == 0 || at < bytes.size(); at += kMaxBytesInValue) {
    pieces.push_back(bytes.substr(at, kMaxBytesInValue));
  }
  return pieces;
}

absl::Status CorruptKey(std::string_view key) {
  return absl::DataLossError(fmt::format("key {} is missing, or makes no sense", Quoted(key)));
}

}  // namespace

Store::Batch SplitValues(const Store::Batch& batch, PartCounts& counts) {
  Store::Batch writes;
  for (const auto& [key, value] : batch) {
    if (key.starts_with(kHistoryPrefix)) {
      writes[keys::kUnmirrored + key] = value;
      continue;
    }
    const auto before = counts.extract(key);
    for (size_t number = 1; before && number <= before.mapped(); ++number) {
      writes[PartKey(key, number)] = std::nullopt;
    }
    std::optional<std::string>& first = writes[keys::kRecords + key];
    if (!value) continue;
    std::vector<std::string> parts = SplitBytes(*value);
    first = std::move(parts[0]);
    for (size_t number = 1; number < parts.size(); ++number) {
      writes[PartKey(key, number)] = std::move(parts[number]);
      counts[key] = number;
    }
  }
  return writes;
}

absl::StatusOr<Store::Contents> JoinValues(Store::Contents stored, PartCounts& counts) {
  constexpr std::string_view kRecords = keys::kRecords;
  constexpr std::string_view kParts = keys::kParts;
  Store::Contents contents;
  for (auto& [key, value] : stored) {
    if (!key.starts_with(kRecords)) continue;
    contents.emplace_hint(contents.end(), key.substr(kRecords.size()), std::move(value));
  }
  for (const auto& [key, value] : stored) {
    if (!key.starts_with(kParts)) continue;
    const std::string record = key.substr(kParts.size(), key.rfind('/') - kParts.size());
    if (!contents.contains(record) || key != PartKey(record, ++counts[record])) {
      return CorruptKey(key);
    }
    contents[record] += value;
  }
  return contents;
}

std::vector<Store::Batch> Group(const Store::Batch& writes, size_t prefix_bytes) {
  std::vector<Store::Batch> groups(1);
  size_t bytes = 0;
  for (const auto& [key, value] : writes) {
    const size_t more = prefix_bytes + key.size() + (value ? value->size() : 0);
    if (groups.back().size() == kMaxWritesInTxn || bytes + more > kMaxBytesInTxn) {
      groups.emplace_back();
      bytes = 0;
    }
    groups.back()[key] = value;
    bytes += more;
  }
  return groups;
}

Staged Stage(const Store::Batch& writes) {
  store::v1::Staged message;
  for (const auto& [key, value] : writes) {
    store::v1::Staged::Write& write = *message.add_writes();
    write.set_key(key);
    if (value) write.set_value(*value);
  }
  Staged staged;
  size_t count = 0;
  for (std::string& piece : SplitBytes(message.SerializeAsString())) {
    staged.pieces[PieceKey(count++)] = std::move(piece);
  }
  staged.commit_marker[keys::kStagedCount] = std::to_string(count);
  return staged;
}

absl::StatusOr<Store::Batch> Unstage(const Store::Contents& stored) {
  const auto commit_marker = stored.find(keys::kStagedCount);
  if (commit_marker == stored.end()) return Store::Batch();
  size_t count = 0;
  if (!absl::SimpleAtoi(commit_marker->second, &count)) return CorruptKey(commit_marker->first);
  std::string bytes;
  for (size_t number = 0; number < count; ++number) {
    const auto piece = stored.find(PieceKey(number));
    if (piece == stored.end()) return CorruptKey(PieceKey(number));
    bytes += piece->second;
  }
  store::v1::Staged message;
  if (!message.ParseFromString(bytes)) return CorruptKey(PieceKey(0));
  Store::Batch writes;
  for (const store::v1::Staged::Write& write : message.writes()) {
    writes[write.key()] = write.has_value() ? std::optional(write.value()) : std::nullopt;
  }
  return writes;
}

}  // namespace ualink::etcd

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/backup.h"

#include <zlib.h>

#include "common/base/text.h"
#include "daemon/manager/store/records.h"

namespace ualink {
namespace {

constexpr std::string_view kMagic = "ualink backup ";

std::string HeaderFor(std::string_view body) {
  return fmt::format("{}{:08x}\n", kMagic,
                     crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

}  // namespace

std::string EncodeBackup(const Intent& intent) {
  const std::string body = EncodeRecords(intent);
  return HeaderFor(body) + body;
}

absl::StatusOr<Intent> DecodeBackup(std::string_view bytes) {
  if (bytes.size() > kMaxBackupBytes) {
    return absl::DataLossError(fmt::format("it is larger than {} MiB", kMaxBackupBytes >> 20));
  }
  if (!bytes.starts_with(kMagic)) return absl::DataLossError("`ualctl backup` did not write it");
  const std::string_view body = bytes.substr(std::min(bytes.size(), HeaderFor("").size()));
  if (!bytes.starts_with(HeaderFor(body))) return absl::DataLossError("it is damaged or cut short");
  absl::StatusOr<Intent> intent = DecodeRecords(body);
  if (!absl::IsUnimplemented(intent.status())) return intent;
  return absl::UnimplementedError(fmt::format("a newer ualfmd wrote it ({})", intent.status()));
}

}  // namespace ualink

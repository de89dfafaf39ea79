// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/record.h"

#include <zlib.h>

#include <fstream>
#include <sstream>

#include "common/base/log.h"
#include "common/base/replace_file.h"

namespace ualink::amd {
namespace {

// The first line has this, the peers' checksum and that of the rest, which is the configuration.
constexpr char kFormat[] = "ualnoded-amd-1";

uLong Checksum(const std::string& bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

std::optional<Record> LoadRecord(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file && errno == ENOENT) return std::nullopt;
  Record record;
  std::string format;
  uLong checksum = 0;
  std::ostringstream rest;
  if (file >> format >> record.peers_checksum >> checksum && file.get() == '\n')
    rest << file.rdbuf();
  if (file && format == kFormat && checksum == Checksum(rest.str()) &&
      record.config.ParseFromString(rest.str())) {
    return record;
  }
  LogWarning("{} cannot be read; its accelerator counts as configured by somebody else",
             path.string());
  return std::nullopt;
}

absl::Status SaveRecord(const std::filesystem::path& path, const Record& record) {
  const std::string config = record.config.SerializeAsString();
  std::error_code ignored;  // the write that follows names the cause
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::error_code error = ReplaceFile(
      path, fmt::format("{} {} {}\n{}", kFormat, record.peers_checksum, Checksum(config), config),
      {.durable = false});
  return absl::ErrnoToStatus(error.value(), "cannot write " + path.string());
}

absl::Status RemoveRecord(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored) || unlink(path.c_str()) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot remove " + path.string());
}

}  // namespace ualink::amd

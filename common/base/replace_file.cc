// SPDX-License-Identifier: Apache-2.0
#include "common/base/replace_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/base/unique_fd.h"

namespace ualink {
namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

bool WriteAll(const UniqueFd& file, std::string_view rest) {
  while (!rest.empty()) {
    const ssize_t written = write(file.get(), rest.data(), rest.size());
    if (written < 0) return false;
    rest.remove_prefix(written);
  }
  return true;
}

bool GiveToOwnerOf(const std::filesystem::path& directory, const UniqueFd& file) {
  struct stat owner;
  return geteuid() != 0 || (stat(directory.c_str(), &owner) == 0 &&
                            fchown(file.get(), owner.st_uid, owner.st_gid) == 0);
}

}  // namespace

std::error_code ReplaceFile(const std::filesystem::path& path, std::string_view contents,
                            const ReplaceOptions& traits) {
  const std::filesystem::path directory = path.has_parent_path() ? path.parent_path() : ".";
  // Node Feature Discovery ignores a name with a leading dot, and CDI one with this suffix.
  std::string temporary = directory / ("." + path.filename().string() + ".XXXXXX");
  const UniqueFd file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file.valid()) return LastError();
  if (!WriteAll(file, contents) ||
      (traits.owned_like_directory && !GiveToOwnerOf(directory, file)) ||
      fchmod(file.get(), traits.mode) != 0 || (traits.durable && fsync(file.get()) != 0) ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    const std::error_code error = LastError();
    unlink(temporary.c_str());
    return error;
  }
  if (!traits.durable) return {};
  // We may be allowed to write to the directory but not to open it; then it is not synced.
  const UniqueFd entries(open(directory.c_str(), O_RDONLY | O_CLOEXEC));
  return entries.valid() && fsync(entries.get()) != 0 ? LastError() : std::error_code();
}

}  // namespace ualink

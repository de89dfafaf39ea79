// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/gnmi/access.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/net/config_keys.h"

namespace ualink::switches {
namespace {

// Whether the key, which must be one word or the other, is `second`.
bool IsSecond(YamlMap& entry, std::string_view key, const std::string& first,
              const std::string& second) {
  const std::string word = absl::AsciiStrToLower(entry.String(key, first));
  if (word != first && word != second) {
    entry.Refuse(key, fmt::format("{} is unknown; use {} or {}", Quoted(word), first, second));
  }
  return word == second;
}

// gRPC takes nothing else in a header.
bool FitsHeader(const std::string& text) { return !text.empty() && text == Printable(text); }

}  // namespace

Access ReadAccess(YamlMap& entry) {
  Access access;
  if (entry.Has("dialect")) {
    access.dialect = IsSecond(entry, "dialect", "openconfig", "sonic")
                         ? Access::Dialect::kSonic
                         : Access::Dialect::kOpenConfig;
  }
  if (entry.Has("password")) {
    entry.Refuse("password", "others may read this file; put it in one of its own, password_file");
  }
  if (!entry.Has("user") && !entry.Has("password_file") && !entry.Has("login")) return access;

  access.user = entry.String("user");
  if (!FitsHeader(access.user)) entry.Refuse("user", "gNMI cannot carry it; use printable ASCII");
  access.password_file = ReadPath(entry, "password_file", entry.String("password_file"));
  if (const absl::Status status = ReadPassword(access.password_file).status(); !status.ok()) {
    entry.Refuse("password_file", ToStd(status.message()));
  }
  if (IsSecond(entry, "login", "password", "token")) access.login = Access::Login::kToken;
  return access;
}

absl::StatusOr<std::string> ReadPassword(const std::string& path) {
  const auto refuse = [&](std::string_view problem) {
    return absl::FailedPreconditionError(fmt::format("{} {}", Quoted(path), problem));
  };
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts{};
  std::string text(2 * kMaxPasswordBytes, '\0');
  ssize_t size = -1;
  if (file.valid() && fstat(file.get(), &facts) == 0) {
    size = read(file.get(), text.data(), text.size());
  }
  if (size < 0) {
    return refuse(fmt::format("cannot be read: {}; make it a file of the manager's user",
                              std::generic_category().message(errno)));
  }
  if ((facts.st_mode & S_IRWXO) != 0) return refuse("is open to every user; run chmod o= on it");

  absl::string_view line(text.data(), static_cast<size_t>(size));
  absl::ConsumePrefix(&line, "\xef\xbb\xbf");
  const std::string password(absl::StripAsciiWhitespace(line));
  if (facts.st_size > size || password.size() > kMaxPasswordBytes || !FitsHeader(password)) {
    return refuse(
        fmt::format("holds no password; write one line of 1 to {} printable ASCII characters",
                    kMaxPasswordBytes));
  }
  return password;
}

}  // namespace ualink::switches

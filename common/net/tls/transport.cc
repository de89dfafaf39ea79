// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/transport.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/tls/credentials.h"

namespace ualink::tls {
namespace {

absl::StatusOr<Transport> TlsFrom(std::string_view source, const std::string& text) {
  ASSIGN_OR_RETURN(const Files files, FilesFrom(source, text));
  return Transport{.tls = files};
}

}  // namespace

absl::StatusOr<Files> FilesFrom(std::string_view source, const std::string& text) {
  std::vector<std::string> paths = absl::StrSplit(text, ',');
  for (std::string& path : paths) absl::StripAsciiWhitespace(&path);
  absl::StatusOr<Files> files = FilesAt(paths);
  if (files.ok()) return files;
  return absl::InvalidArgumentError(fmt::format("{} {}: {}", source, Quoted(text), files.status()));
}

absl::StatusOr<Files> FilesAt(const std::vector<std::string>& paths) {
  const size_t count = std::ranges::count(paths, "") == 0 ? paths.size() : 0;
  if (count == 1) {
    const std::string directory = paths[0].ends_with('/') ? paths[0] : paths[0] + '/';
    return Files{directory + "ca.crt", directory + "tls.crt", directory + "tls.key",
                 directory + "ca.crl", /*crl_may_be_absent=*/true};
  }
  if (count == 3 || count == 4)
    return Files{paths[0], paths[1], paths[2], count == 4 ? paths[3] : ""};
  return absl::InvalidArgumentError(
      "neither a directory nor three files; give a directory with ca.crt, tls.crt and tls.key, or "
      "those three in that order, and then a CRL if there is one");
}

absl::StatusOr<Transport> ChooseTransport(const TransportFlags& flags, const Transport& configured,
                                          const char* variable) {
  if (flags.insecure && !flags.tls.empty()) {
    return absl::InvalidArgumentError("--tls and --insecure contradict each other; give one");
  }
  if (flags.insecure) return Transport{.insecure = true};
  if (!flags.tls.empty()) return TlsFrom("--tls", flags.tls);
  const char* text = std::getenv(variable);
  if (configured.allows_tcp() || text == nullptr || *text == '\0') return configured;
  return TlsFrom(variable, text);
}

absl::StatusOr<std::shared_ptr<Credentials>> LoadCredentials(const Transport& transport,
                                                             const Identity& own,
                                                             bool must_be_valid) {
  if (!transport.tls) return nullptr;
  ASSIGN_OR_RETURN(std::shared_ptr<Credentials> credentials,
                   Credentials::Load(*transport.tls, /*logs=*/true, own.domain));
  const Identity& certified = credentials->identity();
  const bool is_node = own.role == Role::kNode;
  if (!transport.tls->roleless &&
      (is_node ? !certified.SameHolder(own) : certified.role != own.role)) {
    return absl::FailedPreconditionError(fmt::format(
        "{}: this is the certificate of {}, not of {}; issue one with ualctl pki issue {}",
        transport.tls->certificate, Describe(certified),
        is_node ? Describe(own) : fmt::format("a {}", NameOf(own.role)), NameOf(own.role)));
  }
  if (must_be_valid) RETURN_IF_ERROR(credentials->CheckOwn());
  // For its warnings.
  credentials->Current();
  return credentials;
}

}  // namespace ualink::tls

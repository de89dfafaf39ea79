// SPDX-License-Identifier: Apache-2.0
#pragma once

// The contexts file: a name for each rack, with its managers and the certificate to use there.
// ualctl writes it, and the schedulers' integrations read it too.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/net/tls/transport.h"

namespace ualink {

// --all-contexts takes a thread and a connection for each.
inline constexpr size_t kMaxContexts = 1000;

struct RackContext {
  std::string name;
  std::vector<Address> managers;
  std::vector<std::string> tls;  // as tls::FilesAt takes them; none without TLS
  bool insecure = false;

  tls::Transport Transport() const;
  // Makes its relative paths start at `directory`.
  absl::Status ResolvePaths(const std::filesystem::path& directory);
};

struct Contexts {
  std::string current;  // may be empty, or name none of the racks
  std::vector<RackContext> racks;

  // Null if there is none.
  const RackContext* Find(std::string_view name) const;
};

// A relative path in the file starts at the file's directory. Those returned are absolute.
absl::StatusOr<Contexts> LoadContexts(const std::filesystem::path& path);

// The text for a file at `path`. Certificates within its directory are written as relative paths,
// so that the directory can be copied as a whole.
std::string FormatContexts(const Contexts& contexts, const std::filesystem::path& path);

}  // namespace ualink

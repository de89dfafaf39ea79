// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ualink::ctl {

// Files on their way into a support bundle, in a directory that only this user can enter.
class Bundle {
 public:
  // `name` is the archive's one top directory.
  explicit Bundle(const std::string& name);
  Bundle(const Bundle&) = delete;
  ~Bundle();

  // Stores the text without its secrets, or else notes why it is missing.
  void Add(const std::string& path, const absl::StatusOr<std::string>& text);
  // The same for a JSON list with an item a line, which `print` writes. It may be too large to
  // hold.
  void AddList(const std::string& path, const std::function<absl::Status(std::ostream&)>& print);
  // A .tar.gz, with a list of what it has and lacks.
  absl::StatusOr<std::string> Pack();

  const std::vector<std::string>& files() const { return files_; }
  // Lines such as "logs/ualfmd.log: cannot run journalctl".
  const std::vector<std::string>& missing() const { return missing_; }

 private:
  absl::Status Write(const std::string& path,
                     const std::function<absl::Status(std::ostream&)>& print) const;
  absl::Status Write(const std::string& path, const std::string& text) const;
  void Note(const std::string& path, const absl::Status& status);

  std::string name_;
  absl::StatusOr<std::filesystem::path> scratch_;
  std::vector<std::string> files_;
  std::vector<std::string> missing_;
};

// The whole lines among the last `limit` bytes of a regular file.
absl::StatusOr<std::string> ReadTail(const std::filesystem::path& path, size_t limit);

}  // namespace ualink::ctl

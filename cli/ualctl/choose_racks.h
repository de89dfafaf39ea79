// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/command.h"
#include "common/net/contexts.h"

// Which racks a command is for.
namespace ualink::ctl {

// The first of these decides: --server, --context or --all-contexts; UALCTL_SERVER; the current
// context; the manager on this machine. Only --all-contexts gives more than one, and none gives
// none.
absl::StatusOr<std::vector<Target>> ChooseRacks(const Arguments& arguments);

// UALCTL_CONFIG, or else the user's own. Empty for a process that has no home directory.
std::filesystem::path ContextsPath();

// A file that does not exist has none.
absl::StatusOr<Contexts> ReadContexts();

absl::Status NoSuchContext(const std::string& name);

// Empty if it is not set.
std::string Environment(const char* name);

}  // namespace ualink::ctl

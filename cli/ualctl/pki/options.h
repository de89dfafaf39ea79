// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the pki commands share.

#include <string>

#include "cli/ualctl/command.h"
#include "common/net/tls/authority.h"

namespace ualink::ctl {

Option CaOption();
Option RoleOption();
Option HolderOption();

// The CA's directory.
std::string DirectoryOf(const Arguments& arguments);
// Each is empty or 0 if it was not given.
absl::StatusOr<std::string> ReadDomain(const Arguments& arguments);
absl::StatusOr<int> ReadDays(const Arguments& arguments);

Record IssuedRecord(const tls::Issued& issued);

}  // namespace ualink::ctl

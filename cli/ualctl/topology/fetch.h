// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/statusor.h"
#include "cli/ualctl/client.h"
#include "cli/ualctl/record.h"
#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

enum class Depth { kParts, kLinks, kTraffic };

// Each depth includes those before it.
absl::StatusOr<Fabric> FetchFabric(Client& client, Depth depth = Depth::kLinks);

// The domain, with the records of each `list` command.
absl::StatusOr<Record> FetchFabricRecord(Client& client);

// The accelerators that `vpod create --size` would take now.
absl::StatusOr<std::vector<uint32_t>> FetchPlacement(Client& client, uint32_t size);

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <optional>

#include "absl/status/status.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink::amd {

// What the device was given. It has no room for the stamp, the vPod's ID, the note, the drains or
// the keys' IDs, so a file keeps them over a restart of the agent. It holds no secret.
struct Record {
  node::v1::AcceleratorConfig config;
  // Of the ports' peer addresses, as the device read them back when they were new.
  uint32_t peers_checksum = 0;
};

// Nothing if the file is absent, or damaged, which is logged.
std::optional<Record> LoadRecord(const std::filesystem::path& path);
absl::Status SaveRecord(const std::filesystem::path& path, const Record& record);
absl::Status RemoveRecord(const std::filesystem::path& path);

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace ualink::ctl {

// Where a row has one end's device and port, and then the other's.
using CableColumns = std::array<size_t, 4>;

// Reads headings such as "node_port", "Switch Name", "Port B" or "Remote interface", and those of
// NetBox, SONiC and UFM. Gives nothing unless they name both ends beyond doubt.
std::optional<CableColumns> FindCableColumns(std::span<const std::string> headings);

}  // namespace ualink::ctl

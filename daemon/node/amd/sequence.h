// SPDX-License-Identifier: Apache-2.0
#pragma once

// The steps that bring a device to its settings, and the checks that it is still there.

#include <map>
#include <vector>

#include "daemon/node/amd/ifoe.h"
#include "daemon/node/amd/paths.h"
#include "daemon/node/amd/settings.h"

namespace ualink::amd {

struct Links {
  std::vector<Ifoe::Port> ports;  // As in the device's shape.
  std::map<uint32_t, Ifoe::Station> stations;
};

absl::StatusOr<Links> ReadLinks(Ifoe& device);

// Whether the two differ in something that only the provider or tenant phase takes.
bool NeedsReset(const Settings& applied, const Settings& desired);

// Programs the provider phase, starting just after a reset. `local` are the members in this host.
absl::Status ProgramProviderPhase(Ifoe& device, const Settings& settings, const IdBitmap& local);

// Whether the device's state matches `settings`, apart from peer addresses, paths and keys.
bool MatchesSettings(const Settings& settings, const Ifoe::Config& config, const Links& links);
absl::StatusOr<uint32_t> ReadPeersChecksum(Ifoe& device, const Settings& settings);

StationPaths ChoosePaths(const Ifoe::Shape& shape, uint32_t station, const Settings& settings,
                         const Links& links);
// Writes the maps that differ, or all of them if the station has paused streams.
absl::Status RepairPaths(Ifoe& device, uint32_t station, const Settings& settings,
                         const Links& links);

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/sequence.h"

#include <zlib.h>

#include <algorithm>

#include "common/base/status_macros.h"

namespace ualink::amd {

absl::StatusOr<Links> ReadLinks(Ifoe& device) {
  Links links;
  for (const Ifoe::Shape::Port& port : device.shape().ports) {
    ASSIGN_OR_RETURN(links.ports.emplace_back(), device.ReadPort(port.number));
  }
  for (const auto& [station, ports] : device.shape().stations) {
    ASSIGN_OR_RETURN(links.stations[station], device.ReadStation(station));
  }
  return links;
}

bool NeedsReset(const Settings& applied, const Settings& desired) {
  return applied.id != desired.id || applied.vpod != desired.vpod ||
         applied.members != desired.members ||
         applied.keys.has_value() != desired.keys.has_value() ||
         !std::ranges::equal(applied.ports, desired.ports, {}, &PortSettings::plane,
                             &PortSettings::plane);
}

absl::Status ProgramProviderPhase(Ifoe& device, const Settings& settings, const IdBitmap& local) {
  RETURN_IF_ERROR(device.SetModes());
  RETURN_IF_ERROR(device.SetId(settings.id));
  if (settings.members.any()) RETURN_IF_ERROR(device.SetMembers(settings.members, local));
  const std::vector<AcceleratorId> peers = settings.Peers();
  for (size_t i = 0; i < settings.ports.size(); ++i) {
    const std::optional<PlaneId> plane = settings.ports[i].plane;
    if (!plane) continue;
    const PortNumber port = device.shape().ports[i].number;
    RETURN_IF_ERROR(device.SetAddress(port, PortAddress(*plane, settings.id)));
    PeerAddresses addresses;
    for (const AcceleratorId peer : peers) addresses[peer] = PortAddress(*plane, peer);
    if (!peers.empty()) RETURN_IF_ERROR(device.SetPeers(port, addresses));
  }
  return absl::OkStatus();
}

bool MatchesSettings(const Settings& settings, const Ifoe::Config& config, const Links& links) {
  if (settings.ports.size() != links.ports.size()) return false;
  for (size_t i = 0; i < settings.ports.size(); ++i) {
    const std::optional<PlaneId> plane = settings.ports[i].plane;
    if (plane && links.ports[i].address != PortAddress(*plane, settings.id)) return false;
  }
  // The device may or may not count itself as enabled.
  const IdBitmap self = IdBitmap().set(settings.id.value());
  const uint32_t phase = settings.vpod == kNoVpod ? IFOE_PHASE_PROVIDER : IFOE_PHASE_SHOWTIME;
  return config.phase == phase && config.id == settings.id && config.members == settings.members &&
         (config.enabled | self) == (settings.members | self) &&
         config.encrypted == settings.keys.has_value();
}

absl::StatusOr<uint32_t> ReadPeersChecksum(Ifoe& device, const Settings& settings) {
  const size_t count = settings.Peers().size();
  uLong checksum = 0;
  for (size_t i = 0; count > 0 && i < settings.ports.size(); ++i) {
    if (!settings.ports[i].plane) continue;
    ASSIGN_OR_RETURN(PeerAddresses peers, device.ReadPeers(device.shape().ports[i].number, count));
    for (const auto& [id, address] : peers) {
      const uint64_t entry = uint64_t{id.value()} << 48 | address.value();
      checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(&entry), sizeof entry);
    }
  }
  return static_cast<uint32_t>(checksum);
}

StationPaths ChoosePaths(const Ifoe::Shape& shape, uint32_t station, const Settings& settings,
                         const Links& links) {
  std::vector<StationPort> ports;
  for (const size_t i : shape.stations.at(station)) {
    ports.push_back({settings.ports[i], links.ports[i].carrier});
  }
  return ChoosePaths(ports, settings.Peers());
}

absl::Status RepairPaths(Ifoe& device, uint32_t station, const Settings& settings,
                         const Links& links) {
  const Ifoe::Shape& shape = device.shape();
  const std::vector<size_t>& ports = shape.stations.at(station);
  // With nowhere to send, the streams had better stay paused until a link is back.
  if (std::ranges::none_of(ports, [&](size_t i) { return links.ports[i].carrier; })) {
    return absl::OkStatus();
  }
  const std::vector<AcceleratorId> peers = settings.Peers();
  const StationPaths chosen = ChoosePaths(shape, station, settings, links);
  for (size_t i = 0; i < peers.size(); ++i) {
    PathMap desired;
    for (const size_t port : chosen.by_peer[i]) desired.push_back(shape.ports[ports[port]].number);
    if (!links.stations.at(station).paused_streams) {
      ASSIGN_OR_RETURN(const PathMap applied, device.ReadPaths(station, peers[i]));
      if (applied == desired) continue;
    }
    RETURN_IF_ERROR(device.SetPaths(station, peers[i], desired));
  }
  return absl::OkStatus();
}

}  // namespace ualink::amd

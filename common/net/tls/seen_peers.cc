// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/seen_peers.h"

#include "absl/time/clock.h"

namespace ualink::tls {
namespace {

// Long enough to bridge the calls of a client that keeps no connection.
constexpr absl::Duration kRememberPeersFor = absl::Hours(24);

}  // namespace

void SeenPeers::Note(const Expiry& peer, absl::Time connected) {
  const absl::Time now = absl::Now();
  const std::pair key(peer.holder.role, peer.holder.name);
  const std::lock_guard lock(mutex_);
  if (!sightings_.contains(key)) {
    std::erase_if(sightings_, [&](const auto& entry) {
      return entry.second.last_seen < now - kRememberPeersFor;
    });
  }
  Sighting& sighting = sightings_[key];
  if (connected >= sighting.connected) sighting = {peer, connected};
  sighting.last_seen = now;
}

void SeenPeers::Forget(const Identity& holder) {
  const std::lock_guard lock(mutex_);
  sightings_.erase({holder.role, holder.name});
}

std::vector<Expiry> SeenPeers::List() const {
  const absl::Time oldest = absl::Now() - kRememberPeersFor;
  std::vector<Expiry> peers;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, sighting] : sightings_) {
    if (sighting.last_seen >= oldest) peers.push_back(sighting.peer);
  }
  return peers;
}

}  // namespace ualink::tls

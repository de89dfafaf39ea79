// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "absl/time/time.h"
#include "common/net/tls/identity.h"

namespace ualink::tls {

struct Expiry {
  Identity holder;
  absl::Time time;  // when the first certificate of its chain expires
};

// When the certificates expire that peers have shown within the last day. Any thread may use it.
class SeenPeers {
 public:
  // Of a holder's connections, the one that began last counts.
  void Note(const Expiry& peer, absl::Time connected);
  void Forget(const Identity& holder);
  // By role and name.
  std::vector<Expiry> List() const;

 private:
  struct Sighting {
    Expiry peer;
    absl::Time connected = absl::InfinitePast();
    absl::Time last_seen;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<Role, std::string>, Sighting> sightings_;
};

}  // namespace ualink::tls

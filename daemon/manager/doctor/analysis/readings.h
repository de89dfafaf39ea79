// SPDX-License-Identifier: Apache-2.0
#pragma once

// The doctor works on a copy of the measurements, so that samples need not wait for it. The largest
// rack has 73,728 links, so the copy has only the fields that a diagnosis reads.

#include <optional>
#include <span>
#include <vector>

#include "common/domain/measurement.h"

namespace ualink::doctor {

// measurement.h describes the fields of these two.
struct EndReading {
  struct Counts {
    uint64_t tx_frames, rx_frames, tx_lost, tx_dropped, rx_damaged, rx_dropped;
  };
  struct Rates {
    float tx_frames, rx_frames, errors, seconds;
  };

  Counts recent;
  std::optional<Rates> rates;
};

struct LinkReading {
  EndReading node_end;
  EndReading switch_end;
  EndReading::Rates earlier_rates;  // Of the node's end.
  ProbeCount probes_from;
  ProbeCount probes_to;
  uint32_t unanswered_rounds;
  float flaps;
  bool silent;
  uint16_t congested_kib;  // The deepest queue of its switch port; zero unless that is congested.
};

// Links are numbered in the order in which they are added.
class Readings {
 public:
  void Reserve(size_t links);
  void Add(const LinkMeasurement& measurement);

  const LinkReading& operator[](size_t link) const { return links_[link]; }
  std::span<const PeerProbes> PeersOf(size_t link) const {
    return std::span(peers_).subspan(first_peers_[link],
                                     first_peers_[link + 1] - first_peers_[link]);
  }

 private:
  std::vector<LinkReading> links_;
  std::vector<PeerProbes> peers_;
  // Where each link's part of `peers_` begins, and then where the last one ends.
  std::vector<uint32_t> first_peers_ = {0};
};

}  // namespace ualink::doctor

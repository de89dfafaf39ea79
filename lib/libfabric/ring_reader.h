// SPDX-License-Identifier: Apache-2.0
// Reads the rings of an inbox, and tells their senders how far it has come.
#pragma once

#include <functional>

#include "lib/libfabric/peer.h"

namespace ualink::ofi {

class RingReader {
 public:
  // Returns false to leave the record in its ring, where it holds its sender back.
  using Consumer = std::function<bool(Peer&, const Record&, ConstBytes)>;

  RingReader(Inbox& inbox, PeerTable& peers, Consumer consumer)
      : inbox_(inbox), peers_(peers), consumer_(std::move(consumer)) {}

  void Read();
  // Whether the last Read() left a record behind.
  bool is_stalled() const { return stalled_; }
  void CloseRingOf(const Peer& peer);

 private:
  struct Ring {
    Peer* sender = nullptr;  // once it has said hello
    uint64_t credit_index = 0;
    uint64_t head = 0;
    uint64_t credited = 0;
    bool abandoned = false;
  };

  void ReadRing(size_t index, uint64_t tail);
  bool Greet(Ring& ring, const Record& record, ConstBytes payload);

  Inbox& inbox_;
  PeerTable& peers_;
  Consumer consumer_;
  std::vector<Ring> rings_;  // those that a sender may have taken
  bool stalled_ = false;
};

}  // namespace ualink::ofi

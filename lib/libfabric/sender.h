// SPDX-License-Identifier: Apache-2.0
// The sending half of an endpoint: writes records to peers in order, and keeps each offered message
// readable until its receiver reports how the load went.
#pragma once

#include <deque>
#include <list>
#include <map>

#include "lib/libfabric/peer.h"
#include "lib/libfabric/reporter.h"

namespace ualink::ofi {

class Sender {
 public:
  struct Send {
    Peer* peer;
    Record record;
    ConstBytes payload;  // for an offer, the message
    Completion completion;
  };

  // How many sends may wait for room in their rings.
  static constexpr size_t kMaxWaiting = 16384;

  Sender(Domain& domain, Inbox& inbox, Reporter& reporter)
      : domain_(domain), inbox_(inbox), reporter_(reporter) {}

  bool is_full() const { return waiting_count_ >= kMaxWaiting; }
  // Returns false if it would have to wait.
  bool TrySend(const Send& send);
  void SendOrQueue(const Send& send);

  void Progress();
  void FailSendsTo(const Peer& peer);

 private:
  struct Offered {
    uint32_t serial;
    const Peer* peer;
    Pinned bytes;
    Completion completion;
  };

  // A send whose record is written, and ends at this position of its ring.
  struct Written {
    uint64_t end;
    Completion completion;
  };

  // The unfinished sends to one peer, but for offers that are written. An empty deque takes 600
  // bytes, so the two queues that are seldom used are lists.
  struct Stream {
    const Peer& peer;
    std::list<Send> waiting;        // for room
    std::deque<Written> storing;    // until they are in the ring
    std::list<Written> delivering;  // until the peer has read them
    bool busy = false;              // whether busy_ has it
  };

  Stream& StreamTo(const Peer& peer);
  void MarkBusy(Stream& stream);
  void CompleteUpTo(auto& sends, uint64_t position, int result = 0);
  void Advance(Stream& stream);
  bool TryToStart(Stream& stream, const Send& send);
  void StartOffer(const Send& send);
  Pinned CopyToWindow(ConstBytes message);
  void TakeOutcomes();

  Domain& domain_;
  Inbox& inbox_;
  Reporter& reporter_;
  std::vector<std::unique_ptr<Stream>> streams_;  // by Peer::id()
  std::vector<Stream*> busy_;
  size_t waiting_count_ = 0;

  std::map<size_t, Offered> offers_;  // by their place in Layout::outcomes
  uint32_t last_serial_ = 0;
  uint64_t outcomes_seen_ = 0;
  // Where messages that cannot be pinned are copied to, for as long as an offer uses it.
  std::weak_ptr<Window> copies_;
  size_t copies_used_ = 0;
};

}  // namespace ualink::ofi

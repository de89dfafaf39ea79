// SPDX-License-Identifier: Apache-2.0
// The receiving half of an endpoint: matches the records that arrive with posted receives, and
// copies or loads their messages.
//
// A message that no receive wants yet is buffered, up to Settings::unexpected_bytes in all. Past
// that, it stays in its ring, and its sender waits. A peer of which nothing is buffered may always
// add one, so that another's flood does not hide it from a peek.
#pragma once

#include <map>

#include "lib/libfabric/peer.h"
#include "lib/libfabric/reporter.h"

namespace ualink::ofi {

class Receiver {
 public:
  struct Request {
    Selector selector;
    void* context = nullptr;
    Bytes buffer;
    uint64_t flags = 0;  // of the call, with FI_MSG or FI_TAGGED
  };

  // Gives a peer's place in the address vector, for completions.
  using SourceFinder = std::function<fi_addr_t(const Peer&)>;

  Receiver(size_t unexpected_bytes, Engine& engine, PeerTable& peers, Reporter& reporter,
           SourceFinder source_of)
      : max_buffered_bytes_(unexpected_bytes),
        engine_(engine),
        peers_(peers),
        reporter_(reporter),
        source_of_(std::move(source_of)) {}

  // A multi-receive buffer with less room than this goes back to the program.
  size_t min_multi_receive = 64;

  void Post(const Request& request);
  void Peek(const Request& request);
  // Of what a peek with FI_CLAIM found.
  void ReceiveClaimed(const Request& request);
  bool Cancel(void* context);

  // A RingReader::Consumer.
  bool Consume(Peer& peer, const Record& record, ConstBytes payload);
  // kAnySource stands for the receives that name no source.
  void FailReceivesFrom(Source source, int result);

 private:
  // Of a multi-receive buffer, which is released with the last message in it to arrive in full.
  struct BufferUse {
    size_t loading = 0;
    bool full = false;
  };

  struct Receive : Request {
    std::shared_ptr<BufferUse> use;  // with FI_MULTI_RECV
  };

  struct Message {
    Source source;
    uint64_t tag;
    Record record;
    std::vector<std::byte> payload;
  };

  Matcher<Receive, Message>& MatcherFor(bool tagged) { return matchers_[tagged]; }
  Completion Describe(const Request& request, const Peer& peer, const Record& record) const;
  // Returns whether the receive is used up.
  bool Deliver(Receive& receive, Peer& peer, const Record& record, ConstBytes payload);
  bool DeliverBuffered(Receive& receive, const Message& message);
  void LoadOffer(Peer& peer, const Offer& offer, Bytes buffer, Engine::Done done);
  void Finish(Completion completion, BufferUse* use, int result);
  void Abort(const Receive& receive, int result);
  bool Buffer(const Peer& peer, const Record& record, ConstBytes payload);
  void Discard(const Message& message);
  void Forget(const Message& message);

  size_t max_buffered_bytes_;
  Engine& engine_;
  PeerTable& peers_;
  Reporter& reporter_;
  SourceFinder source_of_;
  Matcher<Receive, Message> matchers_[2];
  std::map<void*, Message> claimed_;
  size_t buffered_bytes_ = 0;
  std::map<Source, size_t> buffered_counts_;
};

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/receiver.h"

#include <algorithm>

namespace ualink::ofi {
namespace {

// What holding a message takes beside its bytes, with the allocator's share.
constexpr size_t kBufferedOverhead = 128;

bool IsOffer(const Record& record) { return record.kind == Record::Kind::kOffer; }

size_t MessageLength(const Record& record, ConstBytes payload) {
  return IsOffer(record) ? ReadAs<Offer>(payload).length : payload.size();
}

uint64_t KindFlags(const Receiver::Request& request) {
  return FI_RECV | (request.flags & (FI_MSG | FI_TAGGED));
}

}  // namespace

Completion Receiver::Describe(const Request& request, const Peer& peer,
                              const Record& record) const {
  return {.entry = {.op_context = request.context,
                    .flags = KindFlags(request) |
                             (record.flags & Record::kHasData ? FI_REMOTE_CQ_DATA : 0),
                    .data = record.data,
                    .tag = record.tag},
          .source = source_of_(peer),
          .wanted = reporter_.Wanted(FI_RECV, request.flags)};
}

void Receiver::Post(const Request& request) {
  Receive receive = {request};
  if (request.flags & FI_MULTI_RECV) receive.use = std::make_shared<BufferUse>();
  auto& matcher = MatcherFor(request.flags & FI_TAGGED);
  while (Message* message = matcher.FindMessage(request.selector)) {
    if (DeliverBuffered(receive, matcher.Take(message))) return;
  }
  matcher.Post(std::move(receive));
}

void Receiver::Peek(const Request& request) {
  auto& matcher = MatcherFor(true);
  Message* message = matcher.FindMessage(request.selector);
  if (!message) {
    // A program that polls for a dead peer's message must hear of it too.
    const Source source = request.selector.source;
    const int error = source == kAnySource ? peers_.own_error() : peers_.at(source).error();
    return reporter_.Announce({.entry = {.op_context = request.context,
                                         .flags = KindFlags(request),
                                         .tag = request.selector.tag},
                               .result = error != 0 ? error : -ENOMSG});
  }
  Completion found = Describe(request, peers_.at(message->source), message->record);
  found.entry.len = MessageLength(message->record, message->payload);
  if (request.flags & FI_DISCARD) {
    Discard(matcher.Take(message));
  } else if (request.flags & FI_CLAIM) {
    if (claimed_.contains(request.context)) throw Error(-EINVAL);
    claimed_.emplace(request.context, matcher.Take(message));
  }
  reporter_.Announce(found);
}

void Receiver::ReceiveClaimed(const Request& request) {
  const auto claim = claimed_.extract(request.context);
  if (!claim) throw Error(-EINVAL);
  const Message& message = claim.mapped();
  if (request.flags & FI_DISCARD) {
    Discard(message);
    return reporter_.Announce(Describe(request, peers_.at(message.source), message.record));
  }
  Receive receive = {request};
  DeliverBuffered(receive, message);
}

bool Receiver::Cancel(void* context) {
  for (auto& matcher : matchers_) {
    if (Receive* receive = matcher.FindReceive(context)) {
      Abort(matcher.Take(receive), -ECANCELED);
      return true;
    }
  }
  return false;
}

void Receiver::FailReceivesFrom(Source source, int result) {
  for (auto& matcher : matchers_) {
    while (Receive* receive = matcher.FirstReceiveFrom(source)) {
      Abort(matcher.Take(receive), result);
    }
  }
}

void Receiver::Abort(const Receive& receive, int result) {
  if (receive.use) receive.use->full = true;
  Finish({.entry = {.op_context = receive.context,
                    .flags = KindFlags(receive),
                    .tag = receive.selector.tag}},
         receive.use.get(), result);
}

bool Receiver::Consume(Peer& peer, const Record& record, ConstBytes payload) {
  if (record.kind == Record::Kind::kRemoteWrite) {
    const uint64_t kind = record.flags & Record::kAtomic ? FI_ATOMIC : FI_RMA;
    reporter_.Announce({.entry = {.flags = kind | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
                                  .len = record.tag,
                                  .data = record.data},
                        .source = source_of_(peer)});
    return true;
  }
  auto& matcher = MatcherFor(record.flags & Record::kTagged);
  Receive* receive = matcher.FindReceive(peer.id(), record.tag);
  if (!receive) return Buffer(peer, record, payload);
  if (Deliver(*receive, peer, record, payload)) matcher.Take(receive);
  return true;
}

bool Receiver::Buffer(const Peer& peer, const Record& record, ConstBytes payload) {
  const size_t bytes = buffered_bytes_ + kBufferedOverhead + payload.size();
  // A failed peer's ring is emptied, since it is about to be closed.
  if (bytes > max_buffered_bytes_ && buffered_counts_[peer.id()] > 0 && peer.error() == 0)
    return false;
  MatcherFor(record.flags & Record::kTagged)
      .Buffer({peer.id(), record.tag, record, {payload.begin(), payload.end()}});
  buffered_bytes_ = bytes;
  ++buffered_counts_[peer.id()];
  return true;
}

void Receiver::Forget(const Message& message) {
  buffered_bytes_ -= kBufferedOverhead + message.payload.size();
  --buffered_counts_[message.source];
}

void Receiver::Discard(const Message& message) {
  Forget(message);
  if (IsOffer(message.record)) {
    peers_.at(message.source).ReportOutcome(ReadAs<Offer>(message.payload), 0);
  }
}

bool Receiver::DeliverBuffered(Receive& receive, const Message& message) {
  Forget(message);
  return Deliver(receive, peers_.at(message.source), message.record, message.payload);
}

bool Receiver::Deliver(Receive& receive, Peer& peer, const Record& record, ConstBytes payload) {
  const size_t length = MessageLength(record, payload);
  const Bytes buffer = receive.buffer.first(std::min(length, receive.buffer.size()));
  Completion completion = Describe(receive, peer, record);
  completion.entry.len = buffer.size();
  completion.entry.buf = buffer.data();
  completion.overflow = length - buffer.size();

  const std::shared_ptr<BufferUse>& use = receive.use;
  if (use) {
    receive.buffer = receive.buffer.subspan(buffer.size());
    use->full = receive.buffer.size() < std::max<size_t>(min_multi_receive, 1);
  }
  if (IsOffer(record)) {
    if (use) ++use->loading;
    LoadOffer(peer, ReadAs<Offer>(payload), buffer, [this, completion, use](int result) {
      if (use) --use->loading;
      Finish(completion, use.get(), result);
    });
  } else {
    std::ranges::copy(payload.first(buffer.size()), buffer.data());
    Finish(completion, use.get(), 0);
  }
  return !use || use->full;
}

void Receiver::LoadOffer(Peer& peer, const Offer& offer, Bytes buffer, Engine::Done done) {
  Attachment window;
  try {
    window = peer.Attach(offer.window);
  } catch (const Error& error) {
    peer.ReportOutcome(offer, error.result());
    return done(error.result());
  }
  engine_.Load({*window, offer.offset}, buffer,
               [&peer, offer, window, done = std::move(done)](int result) {
                 peer.ReportOutcome(offer, result);
                 done(result);
               });
}

void Receiver::Finish(Completion completion, BufferUse* use, int result) {
  if (use && use->full && use->loading == 0) {
    completion.entry.flags |= FI_MULTI_RECV;
    completion.wanted = true;
  }
  reporter_.Complete(completion, result == 0 && completion.overflow > 0 ? -EMSGSIZE : result);
}

}  // namespace ualink::ofi

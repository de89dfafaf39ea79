// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/sender.h"

#include <algorithm>

namespace ualink::ofi {
namespace {

// Copies share windows of at least this size, since each takes a descriptor.
constexpr size_t kCopyWindowBytes = 1 << 20;

}  // namespace

Sender::Stream& Sender::StreamTo(const Peer& peer) {
  if (peer.id() >= streams_.size()) streams_.resize(peer.id() + 1);
  std::unique_ptr<Stream>& stream = streams_[peer.id()];
  if (!stream) stream.reset(new Stream{peer});
  return *stream;
}

void Sender::MarkBusy(Stream& stream) {
  if (!stream.busy) busy_.push_back(&stream);
  stream.busy = true;
}

bool Sender::TrySend(const Send& send) {
  Stream& stream = StreamTo(*send.peer);
  return stream.waiting.empty() && TryToStart(stream, send);
}

void Sender::SendOrQueue(const Send& send) {
  if (TrySend(send)) return;
  if (send.peer->error() != 0) return reporter_.Complete(send.completion, send.peer->error());
  Stream& stream = StreamTo(*send.peer);
  MarkBusy(stream);
  stream.waiting.push_back(send);
  ++waiting_count_;
}

bool Sender::TryToStart(Stream& stream, const Send& send) {
  if (send.record.kind == Record::Kind::kOffer) {
    if (offers_.size() == kMaxOffers || !send.peer->HasRoom(sizeof(Offer))) return false;
    StartOffer(send);
    return true;
  }
  if (!send.peer->HasRoom(send.payload.size())) return false;
  Record record = send.record;
  record.length = send.payload.size();
  const uint64_t end = send.peer->Write(record, send.payload);
  const bool wants_credit = record.flags & Record::kWantsCredit;
  if (!wants_credit && end <= send.peer->stored()) {
    reporter_.Complete(send.completion, 0);
  } else {
    MarkBusy(stream);
    if (wants_credit) {
      stream.delivering.push_back({end, send.completion});
    } else {
      stream.storing.push_back({end, send.completion});
    }
  }
  return true;
}

void Sender::StartOffer(const Send& send) {
  Pinned bytes;
  try {
    if (send.payload.size() > kMaxEagerBytes) bytes = domain_.pins.Pin(send.payload, false);
    if (!bytes.window) bytes = CopyToWindow(send.payload);
  } catch (const Error& error) {
    Complain("can neither pin (see ulimit -l) nor copy a message of " +
                 std::to_string(send.payload.size()) + " bytes",
             error.result());
    return reporter_.Complete(send.completion, error.result());
  }
  do {
    ++last_serial_;
  } while (last_serial_ == 0 || offers_.contains(last_serial_ % kMaxOffers));

  const Offer offer = {bytes.window->handle(), bytes.offset, send.payload.size(), last_serial_};
  offers_[last_serial_ % kMaxOffers] = {last_serial_, send.peer, std::move(bytes), send.completion};
  Record record = send.record;
  record.length = sizeof(offer);
  // A failure fails the peer, and with it the offer.
  send.peer->Write(record, BytesOf(offer));
}

Pinned Sender::CopyToWindow(ConstBytes message) {
  std::shared_ptr<Window> window = copies_.lock();
  if (!window || message.size() > window->bytes().size() - copies_used_) {
    window = std::make_shared<Window>(domain_.device, std::max(message.size(), kCopyWindowBytes),
                                      UALINK_RIGHT_READ);
    copies_ = window;
    copies_used_ = 0;
  }
  std::ranges::copy(message, window->bytes().data() + copies_used_);
  return {window, std::exchange(copies_used_, copies_used_ + message.size())};
}

void Sender::TakeOutcomes() {
  Layout& layout = inbox_.layout();
  const uint64_t count = Shared(layout.outcome_count).load(std::memory_order_acquire);
  if (std::exchange(outcomes_seen_, count) == count) return;
  std::erase_if(offers_, [&](const auto& entry) {
    const uint64_t outcome = Shared(layout.outcomes[entry.first]).load(std::memory_order_acquire);
    if (outcome >> 32 != entry.second.serial) return false;
    reporter_.Complete(entry.second.completion, static_cast<int32_t>(outcome));
    return true;
  });
}

void Sender::CompleteUpTo(auto& sends, uint64_t position, int result) {
  for (; !sends.empty() && sends.front().end <= position; sends.pop_front()) {
    reporter_.Complete(sends.front().completion, result);
  }
}

void Sender::Advance(Stream& stream) {
  CompleteUpTo(stream.storing, stream.peer.stored());
  CompleteUpTo(stream.delivering, stream.peer.Credited());
  std::list<Send>& sends = stream.waiting;
  for (; !sends.empty() && TryToStart(stream, sends.front()); sends.pop_front()) --waiting_count_;
  stream.busy = !sends.empty() || !stream.storing.empty() || !stream.delivering.empty();
}

void Sender::Progress() {
  TakeOutcomes();
  for (Stream* stream : busy_) Advance(*stream);
  std::erase_if(busy_, [](const Stream* stream) { return !stream->busy; });
}

void Sender::FailSendsTo(const Peer& peer) {
  std::erase_if(offers_, [&](const auto& entry) {
    if (entry.second.peer != &peer) return false;
    reporter_.Complete(entry.second.completion, peer.error());
    return true;
  });
  Stream& stream = StreamTo(peer);
  // A peer may end as soon as it has a message, which then has not failed. Only the store can tell.
  if (!peer.is_storing()) CompleteUpTo(stream.storing, UINT64_MAX, peer.error());
  CompleteUpTo(stream.delivering, UINT64_MAX, peer.error());
  for (const Send& send : stream.waiting) reporter_.Complete(send.completion, peer.error());
  waiting_count_ -= stream.waiting.size();
  stream.waiting.clear();
}

}  // namespace ualink::ofi

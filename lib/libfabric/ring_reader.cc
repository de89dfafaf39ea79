// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/ring_reader.h"

#include <algorithm>

#include "lib/libfabric/errors.h"

namespace ualink::ofi {
namespace {

constexpr uint64_t kCreditBytes = kRingBytes / 4;
static_assert(kRingBytes - kCreditBytes >= kMaxRecordBytes, "a drained ring must take any record");

bool WellFormed(const Record& record, uint64_t available) {
  return record.length <= kMaxEagerBytes && RecordBytes(record.length) <= available &&
         record.kind <= Record::Kind::kRemoteWrite &&
         (record.kind != Record::Kind::kOffer || record.length == sizeof(Offer));
}

}  // namespace

void RingReader::Read() {
  Layout& layout = inbox_.layout();
  const size_t taken = std::min<uint64_t>(Shared(layout.tickets), inbox_.rings());
  if (taken > rings_.size()) rings_.resize(taken);
  stalled_ = false;
  for (size_t index = 0; index < rings_.size(); ++index) {
    const uint64_t tail = Shared(layout.tails[index]).load(std::memory_order_acquire);
    if (tail != rings_[index].head && !rings_[index].abandoned) ReadRing(index, tail);
  }
}

bool RingReader::Greet(Ring& ring, const Record& record, ConstBytes payload) {
  if (record.kind != Record::Kind::kHello || payload.size() != sizeof(Hello)) return false;
  const auto hello = ReadAs<Hello>(payload);
  if (hello.credit_index >= kMaxPeers) return false;
  ring.sender = &peers_.Find(hello.sender);
  ring.credit_index = hello.credit_index;
  // It may have failed before its ring was known.
  if (ring.sender->error() != 0) ring.sender->Fail(ring.sender->error());
  return true;
}

void RingReader::ReadRing(size_t index, uint64_t tail) {
  Ring& ring = rings_[index];
  bool credit_wanted = false;
  while (ring.head != tail) {
    const ConstBytes bytes = inbox_.RecordAt(index, ring.head);
    const auto record = ReadAs<Record>(bytes);
    const bool sound = tail - ring.head <= kRingBytes && WellFormed(record, tail - ring.head);
    const ConstBytes payload = bytes.subspan(sizeof(record), sound ? record.length : 0);
    if (!sound || (!ring.sender && !Greet(ring, record, payload))) {
      ring.abandoned = true;
      if (ring.sender) ring.sender->Fail(-EPROTO);
      return;
    }
    if (record.kind != Record::Kind::kHello && !consumer_(*ring.sender, record, payload)) {
      stalled_ = true;
      break;
    }
    ring.head += RecordBytes(record.length);
    credit_wanted |= record.flags & Record::kWantsCredit;
  }
  if (credit_wanted || ring.head - ring.credited >= kCreditBytes) {
    ring.credited = ring.head;
    ring.sender->ReturnCredit(ring.credit_index, ring.head);
  }
}

void RingReader::CloseRingOf(const Peer& peer) {
  const auto ring = std::ranges::find(rings_, &peer, &Ring::sender);
  if (ring == rings_.end()) return;
  // One that has only fallen silent may still write, so its ring cannot go to another.
  if (ErrnoOf(peer.error()) != FI_ECONNRESET) {
    ring->abandoned = true;
    return;
  }
  *ring = {};
  Shared(inbox_.layout().tails[ring - rings_.begin()]) = 0;
  Shared(inbox_.layout().taken[ring - rings_.begin()]) = 0;
}

}  // namespace ualink::ofi

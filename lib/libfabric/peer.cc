// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/peer.h"

#include <sys/epoll.h>

#include <algorithm>

#include "lib/libfabric/errors.h"

namespace ualink::ofi {
namespace {

uint64_t WordOffset(size_t array_offset, size_t index) {
  return array_offset + index * sizeof(uint64_t);
}

}  // namespace

Peer::Peer(PeerTable& table, Source id, const Address& address)
    : table_(table), id_(id), address_(address) {
  int result = -EINTR;
  while (result == -EINTR) {
    try {
      Open();
      return;
    } catch (const Error& error) {
      result = error.result();
    }
  }
  // One that has sent its last message and ended is no fault.
  if (result != -ENOENT) Complain("cannot reach " + Name(), result);
  import_.reset();
  mapping_ = nullptr;
  Fail(result);
}

void Peer::Open() {
  import_.emplace(table_.device_, address_.inbox, 0, UALINK_MAPPING_NO_SIGBUS);
  if (import_->length() < sizeof(Layout)) throw Error(-EPROTO);
  if (import_->properties() & UALINK_IMPORT_MAPPABLE) {
    mapping_ = reinterpret_cast<Layout*>(import_->Map().data());
  }
  table_.Watch(import_->fd(), this);
  table_.engine_.queue().Attach(*import_);
}

std::string Peer::Name() const {
  return "the peer on accelerator " + std::to_string(ualink_handle_exporter(address_.inbox));
}

void Peer::Fail(int result) {
  if (error_ == 0) error_ = result;
  table_.failed_.push_back(this);
}

void Peer::Release() {
  if (!import_) return;
  table_.Flush();
  table_.engine_.Submit();
  table_.engine_.queue().Detach(import_->fd());
  import_.reset();
  mapping_ = nullptr;
  keys_.clear();
  if (ring_) table_.credits_in_use_.reset(credit_index_);
}

void Peer::TakeRing() {
  Engine& engine = table_.engine_;
  const size_t rings = RingCount(import_->length());
  if (rings == 0) {
    Complain(Name() + " was opened for neither messages nor completion data");
    throw Error(-EOPNOTSUPP);
  }
  for (size_t attempt = 0; attempt < rings; ++attempt) {
    const size_t ring =
        engine.AtomicNow(At(offsetof(Layout, tickets)), {.op = UALINK_ATOMIC_ADD, .operand = 1}) %
        rings;
    if (engine.AtomicNow(At(WordOffset(offsetof(Layout, taken), ring)),
                         {.op = UALINK_ATOMIC_SWAP, .operand = 1})) {
      continue;
    }
    credit_index_ = table_.TakeCreditIndex();
    ring_ = ring;
    const Hello hello = {table_.inbox_.address(), credit_index_};
    Write({.length = sizeof(hello), .kind = Record::Kind::kHello}, BytesOf(hello));
    return;
  }
  Complain(Name() + " has " + std::to_string(rings) +
           " senders already; raise FI_UALINK_PEERS there");
  throw Error(-EUSERS);
}

bool Peer::HasRoom(size_t length) {
  if (error_ != 0) return false;
  try {
    if (!ring_) TakeRing();
  } catch (const Error& error) {
    Fail(error.result());
    return false;
  }
  return tail_ + RecordBytes(length) - Credited() <= kRingBytes && table_.engine_.HasRoom();
}

uint64_t Peer::Credited() const {
  return Shared(table_.inbox_.layout().credits[credit_index_]).load(std::memory_order_acquire);
}

Engine::Done Peer::FailOnError() {
  return [this](int result) {
    if (result != 0) Fail(result);
  };
}

uint64_t Peer::Write(const Record& record, ConstBytes payload) {
  mapping_ ? WriteMapped(record, payload) : AddToBatch(record, payload);
  return tail_;
}

void Peer::AddToBatch(const Record& record, ConstBytes payload) {
  std::vector<std::byte>& batch = table_.batch_;
  const size_t bytes = RecordBytes(payload.size());
  // One store cannot go round the ring's end.
  if (table_.batch_peer_ != this || batch.size() + bytes > kMaxRecordBytes ||
      storing_.back() / kRingBytes != tail_ / kRingBytes) {
    table_.Flush();
    storing_.push_back(tail_);
    table_.batch_peer_ = this;
  }
  const size_t end = batch.size() + bytes;
  for (ConstBytes part : {BytesOf(record), payload}) {
    batch.insert(batch.end(), part.begin(), part.end());
  }
  batch.resize(end);
  tail_ += bytes;
}

void Peer::StoreBatch(ConstBytes records) {
  const uint64_t start = storing_.back();
  // Comparing keeps the tail from passing an earlier record whose store has failed.
  table_.engine_.StoreAndSignal(
      At(RingOffset(*ring_, start)), records, WordOffset(offsetof(Layout, tails), *ring_),
      {.op = UALINK_ATOMIC_CSWAP, .operand = tail_, .compare = start}, [this, start](int result) {
        std::erase(storing_, start);
        if (result != 0) lost_from_ = std::min(lost_from_, start);
        // A failed peer's last sends have waited for this.
        if (result != 0 || error_ != 0) Fail(result);
      });
}

void Peer::WriteMapped(const Record& record, ConstBytes payload) {
  std::byte* place = reinterpret_cast<std::byte*>(mapping_) + RingOffset(*ring_, tail_);
  std::ranges::copy(payload, std::ranges::copy(BytesOf(record), place).out);
  tail_ += RecordBytes(payload.size());
  Shared(mapping_->tails[*ring_]) = tail_;
  WakeIfSleeping();
}

// The driver cannot see a CPU's store, so it gets one of its own to run.
void Peer::WakeIfSleeping() {
  if (!Shared(mapping_->sleeping)) return;
  table_.engine_.Store(At(offsetof(Layout, sleeping)), BytesOf(uint64_t{0}), {});
}

void Peer::ReturnCredit(uint64_t credit_index, uint64_t position) {
  if (error_ != 0) return;
  if (!mapping_) {
    return table_.engine_.Store(At(WordOffset(offsetof(Layout, credits), credit_index)),
                                BytesOf(position), FailOnError());
  }
  Shared(mapping_->credits[credit_index]) = position;
  WakeIfSleeping();
}

void Peer::ReportOutcome(const Offer& offer, int result) {
  if (error_ != 0) return;
  const uint64_t outcome = offer.serial << 32 | static_cast<uint32_t>(result);
  const size_t index = offer.serial % kMaxOffers;
  if (!mapping_) {
    return table_.engine_.StoreAndSignal(At(WordOffset(offsetof(Layout, outcomes), index)),
                                         BytesOf(outcome), offsetof(Layout, outcome_count),
                                         {.op = UALINK_ATOMIC_ADD, .operand = 1}, FailOnError());
  }
  Shared(mapping_->outcomes[index]) = outcome;
  ++Shared(mapping_->outcome_count);
  WakeIfSleeping();
}

Attachment Peer::Attach(Handle window) {
  if (error_ != 0) throw Error(error_);
  return table_.engine_.Attach(import_->fd(), window);
}

const KeyEntry& Peer::LookUp(uint64_t key) {
  if (error_ != 0) throw Error(error_);
  const size_t index = key % kMaxKeys;
  KeyEntry& entry = keys_[index];
  if (entry.key != key) {
    table_.engine_.LoadNow(At(offsetof(Layout, keys) + index * sizeof(KeyEntry)),
                           std::as_writable_bytes(std::span(&entry, 1)));
  }
  if (entry.key != key || key == 0) throw Error(-ENOKEY);
  return entry;
}

PeerTable::PeerTable(const Device& device, Inbox& inbox, Engine& engine)
    : device_(device),
      inbox_(inbox),
      engine_(engine),
      notices_(CheckSystemCall(epoll_create1(EPOLL_CLOEXEC))) {
  Watch(inbox.fd(), nullptr);
  batch_.reserve(kMaxRecordBytes);
}

// Only hang-ups and errors are reported. An import stays in the set after it gives up `fd`.
void PeerTable::Watch(int fd, Peer* peer) {
  epoll_event event = {.events = EPOLLONESHOT, .data = {.ptr = peer}};
  CheckSystemCall(epoll_ctl(notices_.get(), EPOLL_CTL_ADD, fd, &event));
}

Peer& PeerTable::Find(const Address& address) {
  Peer*& peer = by_handle_[KeyOf(address.inbox)];
  if (!peer) {
    peers_.push_back(std::make_unique<Peer>(*this, peers_.size() + 1, address));
    peer = peers_.back().get();
  }
  return *peer;
}

void PeerTable::Flush() {
  if (!batch_peer_) return;
  batch_peer_->StoreBatch(batch_);
  batch_peer_ = nullptr;
  batch_.clear();
}

void PeerTable::ReadNotices() {
  std::vector<std::pair<Peer*, int>> lost;
  for (epoll_event event; epoll_wait(notices_.get(), &event, 1, 0) == 1;) {
    if (auto* peer = static_cast<Peer*>(event.data.ptr)) {
      lost.emplace_back(peer, event.events & EPOLLHUP ? -EKEYREVOKED : -ETIMEDOUT);
      continue;
    }
    Complain("accelerator " + std::to_string(ualink_handle_exporter(inbox_.address().inbox)) +
             " has left its vPod, or is gone; see ualctl event list");
    own_error_ = -ENETDOWN;
  }
  // If this side has gone, its peers are not to blame.
  for (const auto& [peer, error] : lost) peer->Fail(own_error_ != 0 ? own_error_ : error);
}

// In turn, so that a late write of a failed peer finds its index unused.
size_t PeerTable::TakeCreditIndex() {
  if (credits_in_use_.all()) throw Error(-EUSERS);
  while (credits_in_use_[next_credit_ % kMaxPeers]) ++next_credit_;
  const size_t index = next_credit_++ % kMaxPeers;
  credits_in_use_.set(index);
  Shared(inbox_.layout().credits[index]) = 0;
  return index;
}

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
// Another endpoint, as this one writes to it: through a mapping if it is on this host, and through
// the engine otherwise. A peer that has failed stays failed.
#pragma once

#include <algorithm>
#include <bitset>
#include <optional>

#include "common/base/unique_fd.h"
#include "lib/libfabric/engine.h"
#include "lib/libfabric/inbox.h"
#include "lib/libfabric/matcher.h"

namespace ualink::ofi {

class PeerTable;

class Peer {
 public:
  // Imports its inbox, or fails it.
  Peer(PeerTable& table, Source id, const Address& address);

  Source id() const { return id_; }
  const Address& address() const { return address_; }
  // A result of libualink; 0 while it is sound.
  int error() const { return error_; }
  // Each call has PeerTable::TakeFailed() name the peer again. The first cause is kept.
  void Fail(int result);
  // Gives back what a failed peer holds.
  void Release();

  // Whether a record with so many bytes after it can go now. The first call takes a ring.
  bool HasRoom(size_t length);
  // After HasRoom(). Returns the position in the ring at which the record ends. To another host it
  // goes with PeerTable::Flush().
  uint64_t Write(const Record& record, ConstBytes payload);
  // The position up to which records are known to be in the ring.
  uint64_t stored() const { return std::min(storing_.empty() ? tail_ : storing_[0], lost_from_); }
  bool is_storing() const { return !storing_.empty(); }
  // The position up to which the peer is known to have read the ring.
  uint64_t Credited() const;

  void ReturnCredit(uint64_t credit_index, uint64_t position);
  void ReportOutcome(const Offer& offer, int result);

  // These two throw if they fail.
  Attachment Attach(Handle window);
  const KeyEntry& LookUp(uint64_t key);

 private:
  friend class PeerTable;

  void Open();
  void TakeRing();
  // Any failure on the inbox is the peer's.
  Engine::Done FailOnError();
  void AddToBatch(const Record& record, ConstBytes payload);
  void StoreBatch(ConstBytes records);
  void WriteMapped(const Record& record, ConstBytes payload);
  void WakeIfSleeping();
  Target At(uint64_t offset) const { return {import_->fd(), offset}; }
  std::string Name() const;

  PeerTable& table_;
  Source id_;
  Address address_;
  int error_ = 0;
  std::optional<Import> import_;
  Layout* mapping_ = nullptr;

  std::optional<size_t> ring_;
  size_t credit_index_ = 0;
  uint64_t tail_ = 0;
  std::vector<uint64_t> storing_;    // where each unfinished batch starts, the oldest first
  uint64_t lost_from_ = UINT64_MAX;  // where the first batch starts whose store has failed
  std::map<size_t, KeyEntry> keys_;  // by index, so that a new key replaces a dead one
};

// All that an endpoint has sent to or heard from, and the driver's notices of their end.
class PeerTable {
 public:
  PeerTable(const Device& device, Inbox& inbox, Engine& engine);

  Peer& Find(const Address& address);
  Peer& at(Source id) { return *peers_[id - 1]; }

  // Gives the engine the batch: the records that were written to one peer in a row, as one store.
  void Flush();

  // Readable while notices wait.
  int notices_fd() const { return notices_.get(); }
  void ReadNotices();
  // Not 0 once this endpoint has lost its own access to the vPod.
  int own_error() const { return own_error_; }

  bool has_failed() const { return !failed_.empty(); }
  std::vector<Peer*> TakeFailed() { return std::exchange(failed_, {}); }

 private:
  friend class Peer;

  void Watch(int fd, Peer* peer);
  size_t TakeCreditIndex();

  const Device& device_;
  Inbox& inbox_;
  Engine& engine_;
  UniqueFd notices_;
  int own_error_ = 0;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::map<HandleKey, Peer*> by_handle_;
  std::vector<Peer*> failed_;
  std::bitset<kMaxPeers> credits_in_use_;
  size_t next_credit_ = 0;
  Peer* batch_peer_ = nullptr;
  std::vector<std::byte> batch_;
};

}  // namespace ualink::ofi

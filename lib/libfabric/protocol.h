// SPDX-License-Identifier: Apache-2.0
// What endpoints put into each other's memory.
//
// Each endpoint exports one window, its inbox: a Layout, and then a ring for each peer that sends
// to it. A sender takes a ring with atomics, so it needs no help from the receiver. It then stores
// records there, and signals each by moving the ring's tail. A small message is in its record. A
// large one stays with the sender, whose record offers it for the receiver to load.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <ualink/ualink.hpp>
#include <utility>

namespace ualink::ofi {

static_assert(std::endian::native == std::endian::little, "the fabric's words are little-endian");

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Changes with anything in this file.
inline constexpr uint32_t kProtocolVersion = 1;

struct Address {
  Handle inbox;
  uint64_t domain;
  uint32_t vpod;
  uint32_t version;
};

// A handle in a form that maps can order.
using HandleKey = std::pair<uint64_t, uint64_t>;
inline HandleKey KeyOf(Handle handle) { return {handle.lo, handle.hi}; }

struct Record {
  enum class Kind : uint16_t {
    kHello,        // the first in a ring; a Hello follows
    kMessage,      // the message follows
    kOffer,        // an Offer follows
    kRemoteWrite,  // an RMA write or an atomic with CQ data has ended; `tag` is its length
  };
  static constexpr uint16_t kTagged = 1;
  static constexpr uint16_t kHasData = 2;
  static constexpr uint16_t kAtomic = 4;
  // The sender waits to hear that this record has been read.
  static constexpr uint16_t kWantsCredit = 8;

  uint32_t length;  // of what follows
  Kind kind;
  uint16_t flags;
  uint64_t tag;
  uint64_t data;
};

struct Hello {
  Address sender;
  uint64_t credit_index;  // in the sender's Layout::credits
};

struct Offer {
  Handle window;
  uint64_t offset;
  uint64_t length;
  uint64_t serial;  // 32 bits, and not zero
};

// Turns a 64-bit key into a 128-bit handle. Only those who know an endpoint's address can read it.
struct KeyEntry {
  uint64_t key;  // random, but for its index in Layout::keys
  Handle window;
  uint64_t offset;  // of the first registered byte in the window
  uint64_t base;    // the address by which peers name that byte
  uint64_t length;
};

inline constexpr size_t kMaxEagerBytes = 8192;
inline constexpr size_t kMaxRecordBytes = kMaxEagerBytes + 64;
// A record that starts near a ring's end runs on into spare room, and so is never split.
inline constexpr size_t kRingStride = 32 << 10;
inline constexpr size_t kRingBytes = kRingStride - kMaxRecordBytes;
inline constexpr size_t kMaxPeers = 16384;
inline constexpr size_t kMaxOffers = 16384;
inline constexpr size_t kMaxKeys = 4096;

// Tails and credits count a ring's bytes from its first use, and never wrap.
struct alignas(4096) Layout {
  uint64_t tickets;                    // a sender adds 1, and tries that ring, modulo their number
  alignas(64) uint64_t sleeping;       // if set, peers that write through a mapping must wake us
  alignas(64) uint64_t outcome_count;  // rises after each write to `outcomes`
  alignas(64) uint64_t taken[kMaxPeers];
  uint64_t tails[kMaxPeers];
  uint64_t credits[kMaxPeers];    // how far a peer has read the ring that we write
  uint64_t outcomes[kMaxOffers];  // by serial, modulo: the serial, over the result of the load
  KeyEntry keys[kMaxKeys];
};

inline size_t RingCount(size_t inbox_bytes) { return (inbox_bytes - sizeof(Layout)) / kRingStride; }

inline uint64_t RingOffset(size_t ring, uint64_t position) {
  return sizeof(Layout) + ring * kRingStride + position % kRingBytes;
}

inline size_t RecordBytes(size_t length) { return sizeof(Record) + (length + 7) / 8 * 8; }

inline std::atomic_ref<uint64_t> Shared(uint64_t& word) { return std::atomic_ref(word); }

template <typename T>
ConstBytes BytesOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <typename T>
T ReadAs(ConstBytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(value));
  return value;
}

}  // namespace ualink::ofi

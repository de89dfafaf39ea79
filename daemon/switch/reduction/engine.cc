// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/reduction/engine.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "lib/arithmetic/arithmetic.h"

namespace ualink::switchd {

// A contribution or a poll.
struct Engine::Request {
  explicit Request(const Frame& received) : frame(received) {
    std::memcpy(&chunk, frame.body.data(), sizeof chunk);
    turn = {be64toh(chunk.sequence), be32toh(chunk.index)};
    shape = {be16toh(chunk.length), be16toh(chunk.ranks), chunk.type, chunk.op};
    rank = be16toh(chunk.rank);
  }

  bool is_poll() const { return frame.type == UALINK_ENGINE_POLL; }

  bool IsValid() const {
    const size_t element = ualink_datatype_size(shape.type);
    return element != 0 && shape.op >= UALINK_SUM && shape.op <= UALINK_MAX && shape.length != 0 &&
           shape.length <= UALINK_ENGINE_MAX_CHUNK && shape.length % element == 0 &&
           shape.ranks <= UALINK_MAX_REDUCE_RANKS && rank < shape.ranks &&
           (is_poll() || frame.data.size() >= shape.length);
  }

  Frame Answer(ualink_engine_type type, Bytes data = {}) const {
    return {type, frame.member, frame.body, data};
  }

  const Frame& frame;
  ualink_engine_chunk chunk{};
  Turn turn;
  Shape shape;
  uint16_t rank = 0;
};

void Engine::SetGrants(const Grants& grants) {
  std::erase_if(shares_, [&](const auto& entry) {
    const auto grant = grants.find(entry.first);
    return grant == grants.end() || grant->second != entry.second.grant;
  });
  for (const auto& [vlan, grant] : grants) shares_.try_emplace(vlan, Share{.grant = grant});
}

void Engine::Handle(VlanId vlan, const Frame& frame, Clock::time_point now, const Send& send) {
  const auto share = shares_.find(vlan);
  if (share == shares_.end()) return;
  if (frame.type == UALINK_ENGINE_QUERY) return Offer(share->second, frame, send);

  const Request request(frame);
  if (!request.IsValid()) return;
  Slot* slot = FindSlot(share->second, request, now);
  if (slot == nullptr) return send(request.Answer(UALINK_ENGINE_FULL));
  slot->used = now;
  Serve(*slot, request, send);
}

void Engine::Offer(const Share& share, const Frame& query, const Send& send) const {
  static constexpr std::array<std::byte, sizeof(ualink_engine_chunk) + UALINK_ENGINE_MAX_CHUNK>
      kZeros{};
  ualink_engine_offer offer;
  std::memcpy(&offer, query.body.data(), sizeof offer);
  const size_t chunk = be16toh(offer.chunk);
  if (chunk > UALINK_ENGINE_MAX_CHUNK) return;
  offer.position = htobe16(position_);
  offer.slots = htobe16(std::min(share.grant.slots, capacity_));
  send({UALINK_ENGINE_OFFER, query.member, BytesOf(offer),
        Bytes(kZeros).first(sizeof(ualink_engine_chunk) + chunk - sizeof offer)});
}

// Null if the vPod has all that it may, and each is waiting for a chunk. Nobody tells the engine
// that a result has arrived, so a slot is given up only when another stream needs it.
Engine::Slot* Engine::FindSlot(Share& share, const Request& request, Clock::time_point now) {
  const std::pair<uint64_t, uint16_t> key(uint64_t{request.chunk.group},
                                          uint16_t{request.chunk.stream});
  if (const auto known = share.slots.find(key); known != share.slots.end()) {
    return &known->second;
  }
  size_t in_use = 0;
  for (const auto& [vlan, other] : shares_) in_use += other.slots.size();
  if (share.slots.size() >= share.grant.slots || in_use >= capacity_) {
    const auto worth_keeping = [](const auto& entry) {
      return std::pair(entry.second.open.has_value(), entry.second.used);
    };
    const auto oldest = std::ranges::min_element(share.slots, {}, worth_keeping);
    if (oldest == share.slots.end() ||
        (oldest->second.open && now - oldest->second.used < kAbandonedAfter)) {
      return nullptr;
    }
    share.slots.erase(oldest);
  }
  return &share.slots[key];
}

void Engine::Serve(Slot& slot, const Request& request, const Send& send) {
  if (slot.done == request.turn) return send(request.Answer(UALINK_ENGINE_RESULT, slot.result));
  if (request.turn < std::max(slot.open, slot.done) ||
      (slot.open == request.turn && slot.shape != request.shape)) {
    return send(request.Answer(UALINK_ENGINE_REFUSED));
  }
  const size_t length = request.shape.length;
  if (slot.open != request.turn) {
    slot.open = request.turn;
    slot.shape = request.shape;
    slot.members.assign(request.shape.ranks, std::nullopt);
    slot.chunks.resize(length * request.shape.ranks);
  }

  std::optional<Member>& member = slot.members[request.rank];
  if (request.is_poll()) {
    return send(request.Answer(member ? UALINK_ENGINE_WAITING : UALINK_ENGINE_MISSING));
  }
  if (member) return;
  member = request.frame.member;
  std::memcpy(&slot.chunks[request.rank * length], request.frame.data.data(), length);
  if (std::ranges::all_of(slot.members, &std::optional<Member>::has_value)) {
    Complete(slot, request, send);
  }
}

void Engine::Complete(Slot& slot, const Request& request, const Send& send) {
  const auto [length, ranks, type, op] = slot.shape;
  std::array<const void*, UALINK_MAX_REDUCE_RANKS> inputs;
  for (size_t rank = 0; rank < ranks; ++rank) inputs[rank] = &slot.chunks[rank * length];
  slot.result.resize(length);
  ualink_combine(slot.result.data(), inputs.data(), ranks, length / ualink_datatype_size(type),
                 type, op);
  slot.done = std::exchange(slot.open, std::nullopt);

  ualink_engine_chunk chunk = request.chunk;
  for (uint16_t rank = 0; rank < ranks; ++rank) {
    chunk.rank = htobe16(rank);
    send({UALINK_ENGINE_RESULT, *slot.members[rank], BytesOf(chunk), slot.result});
  }
}

}  // namespace ualink::switchd

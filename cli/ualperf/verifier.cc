// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/verifier.h"

#include <algorithm>
#include <bit>

#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

static_assert(std::endian::native == std::endian::little, "the model keeps words in host order");

// Bytes at each end of a lane that nothing touches, and around a load that it must leave alone.
constexpr size_t kMargin = 16;
constexpr uint64_t kChainsPerFence = 128;

uint64_t ReadWord(const std::byte* bytes, size_t width) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, width);
  return word;
}

std::string Describe(const ualink_sqe& sqe) {
  if (sqe.opcode == UALINK_OP_FENCE) return "a fence";
  const char* kind = sqe.opcode == UALINK_OP_LOAD    ? "a load"
                     : sqe.opcode == UALINK_OP_STORE ? "a store"
                                                     : "an atomic";
  return fmt::format("{} of {} bytes at offset {}", kind, sqe.length, sqe.offset);
}

bool IsBufferedLoad(const ualink_sqe& sqe) {
  return sqe.opcode == UALINK_OP_LOAD && !(sqe.flags & UALINK_SQE_INLINE);
}

// The first byte that differs, or `length`.
size_t Difference(const std::byte* a, const std::byte* b, size_t length) {
  if (std::memcmp(a, b, length) == 0) return length;
  return std::min<size_t>(std::mismatch(a, a + length, b).first - a, length - 1);
}

}  // namespace

uint64_t ApplyAtomic(ualink_atomic_op op, size_t width, uint64_t word, ualink_sqe_atomic operands) {
  const uint64_t mask = width == 8 ? ~uint64_t{0} : 0xffffffff;
  const uint64_t sign = mask ^ (mask >> 1);
  const uint64_t operand = operands.operand & mask;
  switch (op) {
    case UALINK_ATOMIC_ADD:
      return (word + operand) & mask;
    case UALINK_ATOMIC_AND:
      return word & operand;
    case UALINK_ATOMIC_OR:
      return word | operand;
    case UALINK_ATOMIC_XOR:
      return word ^ operand;
    case UALINK_ATOMIC_SMIN:
      return std::min(word ^ sign, operand ^ sign) ^ sign;
    case UALINK_ATOMIC_SMAX:
      return std::max(word ^ sign, operand ^ sign) ^ sign;
    case UALINK_ATOMIC_UMIN:
      return std::min(word, operand);
    case UALINK_ATOMIC_UMAX:
      return std::max(word, operand);
    case UALINK_ATOMIC_SWAP:
      return operand;
    case UALINK_ATOMIC_CSWAP:
      return word == (operands.compare & mask) ? operand : word;
  }
  return word;
}

Verifier::Verifier(Memory memory, uint64_t seed) : memory_(std::move(memory)), random_(seed) {
  for (std::span<std::byte> bytes : {memory_.window, memory_.buffer}) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
      uint64_t word = random_();
      std::memcpy(&bytes[at], &word, sizeof(word));
    }
  }
  model_.assign(memory_.window.begin(), memory_.window.end());
  size_t start = 0;
  for (Lane& lane : lanes_) {
    lane.start = start;
    lane.length = start == 0 ? kLongLaneBytes : kLaneBytes;
    start += lane.length;
  }
}

// Each power of two is as likely as the next.
size_t Verifier::RandomLength(size_t most) {
  return 1 + Below(std::min<size_t>(most, size_t{1} << Below(std::bit_width(most) + 1)));
}

Verifier::Range Verifier::RandomRangeOver(const Lane& lane, size_t offset) {
  const size_t first = lane.start + kMargin;
  const size_t end = lane.start + lane.length - kMargin;
  size_t length = RandomLength(end - first);
  size_t before = std::min(Below(length), offset - first);
  return {std::min(offset - before, end - length), length};
}

Verifier::Operation& Verifier::Add(Lane& lane) {
  uint64_t slot = (&lane - lanes_.data()) * kLongestChain + lane.chain.size();
  return lane.chain.emplace_back(
      Operation{.sqe = {.user_data = ++serial_ * kMaxPending + slot}, .fences_before = fences_});
}

void Verifier::AddStore(Lane& lane, Range range) {
  size_t source;
  do {
    source = kWindowBytes + Below(kLongLaneBytes);
  } while (memory_.buffer[source] == model_[range.offset]);
  std::memcpy(&model_[range.offset], &memory_.buffer[source], range.length);

  ualink_sqe* sqe = &Add(lane).sqe;
  if (range.length <= UALINK_MAX_INLINE_STORE && Below(2)) {
    ualink_prep_store_inline(sqe, memory_.import_fd, range.offset, range.length,
                             &memory_.buffer[source]);
  } else {
    ualink_prep_store(sqe, memory_.import_fd, range.offset, range.length, memory_.buffer_fd,
                      source);
  }
}

void Verifier::AddLoad(Lane& lane, Range range, bool may_be_buffered) {
  Operation& load = Add(lane);
  if (!may_be_buffered || (range.length <= UALINK_MAX_INLINE_LOAD && Below(2))) {
    ualink_prep_load_inline(&load.sqe, memory_.import_fd, range.offset, range.length);
    load.value = ReadWord(&model_[range.offset], range.length);
    return;
  }
  const size_t span = range.length + 2 * kMargin;
  const size_t place = lane.start + Below(lane.length - span + 1);
  ualink_prep_load(&load.sqe, memory_.import_fd, range.offset, range.length, memory_.buffer_fd,
                   place + kMargin);
  const std::byte filler = ~model_[range.offset];
  std::fill_n(&memory_.buffer[place], span, filler);
  lane.loaded.assign(span, filler);
  std::memcpy(&lane.loaded[kMargin], &model_[range.offset], range.length);
}

void Verifier::AddAtomic(Lane& lane, Range word, bool fetch) {
  const uint64_t earlier = ReadWord(&model_[word.offset], word.length);
  // Half are adds, since every repeat of an add shows.
  auto op = static_cast<ualink_atomic_op>(Below(2) ? uint64_t{UALINK_ATOMIC_ADD}
                                                   : 1 + Below(UALINK_ATOMIC_CSWAP));
  uint64_t compare = op != UALINK_ATOMIC_CSWAP ? 0 : Below(4) ? earlier : random_();
  Operation& atomic = Add(lane);
  ualink_prep_atomic(&atomic.sqe, memory_.import_fd, word.offset, word.length, op, random_(),
                     compare, fetch ? UALINK_SQE_FETCH : 0);
  atomic.value = fetch ? earlier : 0;
  const uint64_t later = ApplyAtomic(op, word.length, earlier, atomic.sqe.atomic);
  std::memcpy(&model_[word.offset], &later, word.length);
}

void Verifier::AddDataChain(Lane& lane) {
  const Range range =
      RandomRangeOver(lane, lane.start + kMargin + Below(lane.length - 2 * kMargin));
  if (Below(4)) AddStore(lane, range);
  AddLoad(lane, range, true);
  if (Below(4)) AddStore(lane, RandomRangeOver(lane, range.offset + Below(range.length)));
}

void Verifier::AddAtomicChain(Lane& lane) {
  const size_t width = Below(2) ? 4 : 8;
  const Range word = {lane.start + kMargin + Below((lane.length - 2 * kMargin) / width) * width,
                      width};
  for (uint64_t count = 1 + Below(kLongestChain / 2 - 1); count > 0; --count) {
    bool fetch = Below(3);
    if (!fetch && !lane.chain.empty()) AddLoad(lane, word, false);
    AddAtomic(lane, word, fetch);
  }
}

std::span<const ualink_sqe> Verifier::Start(Clock::time_point now) {
  batch_.clear();
  for (Lane& lane : lanes_) {
    if (lane.pending > 0) continue;
    CheckLane(lane, "with nothing in flight");
    lane.chain.clear();
    Below(3) ? AddDataChain(lane) : AddAtomicChain(lane);
    if (Below(kChainsPerFence) == 0) {
      ualink_prep_fence(&Add(lane).sqe);
      ++fences_;
    }
    for (const Operation& operation : lane.chain) batch_.push_back(operation.sqe);
    lane.pending = lane.chain.size();
    lane.started = now;
  }
  pending_ += batch_.size();
  return batch_;
}

void Verifier::Complete(const ualink_cqe& cqe, Clock::time_point now) {
  Lane& lane = lanes_[cqe.user_data % kMaxPending / kLongestChain];
  const size_t index = cqe.user_data % kLongestChain;
  if (index >= lane.chain.size() || lane.chain[index].sqe.user_data != cqe.user_data ||
      !lane.chain[index].pending) {
    throw Failure("a completion came for no pending operation (user_data {:#x})", cqe.user_data);
  }
  Operation& operation = lane.chain[index];
  CheckOperation(lane, operation, cqe);
  if (operation.fences_before > fences_passed_) {
    CheckFences(operation);
    fences_passed_ = operation.fences_before;
  }

  operation.pending = false;
  --pending_;
  totals_.loads += operation.sqe.opcode == UALINK_OP_LOAD;
  totals_.stores += operation.sqe.opcode == UALINK_OP_STORE;
  totals_.atomics += operation.sqe.opcode == UALINK_OP_ATOMIC;
  totals_.bytes += operation.sqe.length;
  totals_.slowest = std::max(totals_.slowest, now - lane.started);
  if (--lane.pending == 0) CheckLane(lane, "after its operations completed");
}

void Verifier::CheckOperation(const Lane& lane, const Operation& operation,
                              const ualink_cqe& cqe) const {
  const ualink_sqe& sqe = operation.sqe;
  if (cqe.status != UALINK_STATUS_OK)
    throw OperationFailure(Describe(sqe), ualink_cqe_result(&cqe));
  if (cqe.value != operation.value) {
    throw Failure("wrong data: {} returned {:#x}, not {:#x}", Describe(sqe), cqe.value,
                  operation.value);
  }
  if (!IsBufferedLoad(sqe)) return;
  const std::byte* got = &memory_.buffer[sqe.buffer.offset - kMargin];
  if (size_t at = Difference(got, lane.loaded.data(), lane.loaded.size());
      at < lane.loaded.size()) {
    throw Failure("wrong data: {} left {:#04x}, not {:#04x}, in byte {} of its buffer",
                  Describe(sqe), static_cast<int>(got[at]), static_cast<int>(lane.loaded[at]),
                  static_cast<ptrdiff_t>(at - kMargin));
  }
}

void Verifier::CheckFences(const Operation& operation) const {
  for (const Lane& lane : lanes_) {
    for (const Operation& other : lane.chain) {
      if (other.pending && other.fences_before < operation.fences_before &&
          other.sqe.opcode != UALINK_OP_FENCE) {
        throw Failure("wrong order: {} passed a fence, and completed before {}",
                      Describe(operation.sqe), Describe(other.sqe));
      }
    }
  }
}

void Verifier::CheckLane(const Lane& lane, const char* when) const {
  if (memory_.refresh) memory_.refresh(lane.start, lane.length);
  size_t at =
      lane.start + Difference(&memory_.window[lane.start], &model_[lane.start], lane.length);
  if (at == lane.start + lane.length) return;
  throw Failure("wrong data: byte {} of the window is {:#04x}, not {:#04x}, {}", at,
                static_cast<int>(memory_.window[at]), static_cast<int>(model_[at]), when);
}

void Verifier::CheckIdleLanes() const {
  for (const Lane& lane : lanes_) {
    if (lane.pending == 0) CheckLane(lane, "with nothing in flight");
  }
}

}  // namespace ualink::perf

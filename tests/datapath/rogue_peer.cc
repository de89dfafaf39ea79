// SPDX-License-Identifier: Apache-2.0
#include "tests/datapath/rogue_peer.h"

#include <linux/filter.h>
#include <poll.h>
#include <sys/socket.h>

#include <system_error>

#include "tests/datapath/tap.h"

namespace ualink {
namespace {

enum Kind : uint8_t { kWindow = 1, kRead, kWrite, kAtomic, kFetchAtomic, kSkip, kSignal };

constexpr size_t kRecordBytes = 16;
constexpr uint64_t kSpan = 1024;
constexpr uint64_t kOwnContext = 0x77;

size_t Padded(size_t length) { return (length + 7) / 8 * 8; }

size_t PayloadBytes(uint64_t kind, uint64_t atomic_op, size_t length) {
  if (kind == kWrite) return Padded(length);
  if (kind == kAtomic || kind == kFetchAtomic) return atomic_op == UALINK_ATOMIC_CSWAP ? 16 : 8;
  if (kind == kSignal) return 24;
  return kind == kWindow ? 8 : 0;
}

void AppendRecord(Frame& frame, uint64_t kind, uint64_t atomic_op, size_t length, uint64_t address,
                  uint64_t fill) {
  frame.Append(1, kind);
  frame.Append(1, atomic_op);
  frame.Append(2, length);
  frame.Append(4, 0);
  frame.Append(8, address);
  for (size_t left = PayloadBytes(kind, atomic_op, length); left > 0; left -= 8) {
    frame.Append(8, fill);
  }
}

void AppendWindow(Frame& frame, Handle window) {
  AppendRecord(frame, kWindow, 0, 0, window.hi, window.lo);
}

// The rest of an ACK that says that all of `request` succeeded.
void AppendResult(Frame& ack, const Frame& request) {
  size_t count = 0, answers = 0;
  const size_t body = request.type() == Frame::kRequest ? request.body_length() : 0;
  for (size_t at = Frame::kWindowRecord; at < Frame::kBody + body;) {
    const uint64_t kind = request.Get(at, 1), length = request.Get(at + 2, 2);
    count += kind != kWindow ? 1 : 0;
    answers += kind == kRead || kind == kFetchAtomic ? Padded(length) : 0;
    at += kRecordBytes + PayloadBytes(kind, request.Get(at + 1, 1), length);
  }
  ack.Append(1, count);
  ack.Append(1, 1);
  ack.Append(2, 0);
  const uint64_t bit = count > 0 ? 1ULL << request.Get(Frame::kSequence, 8) % 64 : 0;
  for (const uint64_t map : {bit, bit}) ack.Append(8, map);
  ack.bytes.resize(ack.bytes.size() + Padded(count) + answers);
}

}  // namespace

RoguePeer::RoguePeer(const Identity& identity, uint32_t seed)
    : identity_(identity), socket_(OpenTapSocket(1)), random_(seed) {
  if (!identity.secret.empty()) cipher_.emplace(identity.secret);
  // Most of what comes back is ACKs and RESETs, which would only take time to read.
  const uint32_t shift = LabEncapsulation() == UALINK_ENCAPSULATION_UDP ? Udp::kExtra : 0;
  sock_filter code[] = {BPF_STMT(BPF_LD | BPF_B | BPF_ABS, uint32_t{Frame::kType} + shift),
                        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, Frame::kAck, 0, 1),
                        BPF_STMT(BPF_RET | BPF_K, 0), BPF_STMT(BPF_RET | BPF_K, ~0U)};
  const sock_fprog filter = {std::size(code), code};
  if (setsockopt(socket_.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot filter the tap");
  }
}

void RoguePeer::Connect(Handle window) {
  ++epoch_;
  context_ = 0;
  floor_ = random_();
  for (int attempt = 0; context_ == 0; ++attempt) {
    if (attempt == 100) throw std::runtime_error("the target answers no import");
    Send(Import(window), false);
    pollfd readable = {socket_.get(), POLLIN};
    while (context_ == 0 && poll(&readable, 1, 500) > 0) Serve(0);
  }
}

void RoguePeer::SendAdds(Handle window, uint64_t floor, uint64_t sequence, uint16_t after,
                         int count) {
  Frame frame = Request(Frame::kRequest, floor, sequence, after);
  AppendWindow(frame, window);
  for (; count > 0; --count) {
    AppendRecord(frame, kFetchAtomic, UALINK_ATOMIC_ADD, 8, 0, __builtin_bswap64(1));
  }
  Send(std::move(frame), false);
}

void RoguePeer::SendMalformed(std::span<const Handle> windows) {
  floor_ += Below(3);
  Frame frame = Request(OneIn(32) ? Frame::kProbe : Frame::kRequest, floor_,
                        floor_ + Below(OneIn(8) ? kSpan : 64), OneIn(4) ? Below(64) : 0);
  if (OneIn(4)) frame.Put(Frame::kLane, 1, Below(9) << 4);
  std::vector<size_t> records;
  if (OneIn(32)) {
    frame = Import(windows[0]);
  } else if (frame.type() == Frame::kRequest) {
    records.push_back(frame.bytes.size());
    AppendWindow(frame, windows[Below(windows.size())]);
    for (uint64_t count = 1 + Below(OneIn(256) ? 140 : 4); count > 0; --count) {
      records.push_back(frame.bytes.size());
      AppendRandomRecord(frame, windows);
    }
  }
  Mutate(frame, records);
  // Had the target taken a later era or a higher floor, all that follows would be mere repeats.
  if (frame.bytes.size() >= Frame::kWindowRecord) {
    const auto era = static_cast<uint32_t>(frame.Get(Frame::kStamp + 8, 4));
    if (static_cast<int32_t>(era - era_) > 0) era_ = era;
    const uint64_t floor = frame.Get(Frame::kFloor, 8);
    if (static_cast<int64_t>(floor - floor_) > 0) floor_ = floor;
  }
  Send(std::move(frame), true);
}

void RoguePeer::Serve(int bad_answers) {
  while (std::optional<Frame> frame = ReceiveFrame(socket_)) {
    if (cipher_) frame = cipher_->Decrypt(*std::move(frame));
    if (!frame) throw std::runtime_error("the target sent a frame with a wrong tag");
    const std::optional<Frame> answer = AnswerTo(*frame);
    if (!answer) continue;
    for (int count = 0; count < bad_answers; ++count) {
      Frame bad_answer = *answer;
      Mutate(bad_answer, {});
      Send(std::move(bad_answer), true);
    }
    Send(*answer, false);
  }
}

uint64_t RoguePeer::EdgeValue() {
  constexpr uint64_t kEdges[] = {0, 8, 64, 128, 256, kWindowBytes, 1ULL << 57, 1ULL << 63};
  return kEdges[Below(std::size(kEdges))] + Below(17) - 8;
}

Frame RoguePeer::Start(Frame::Type type) const {
  Frame frame;
  frame.bytes.reserve(1024);
  for (const uint16_t id : {identity_.target, identity_.id}) frame.Append(6, 0x0255'0000'0000 | id);
  frame.Append(2, 0x88b5);
  frame.bytes.resize(Frame::kBody);
  frame.Put(Frame::kVersion, 1, 2);
  frame.Put(Frame::kType, 1, type);
  frame.Put(Frame::kSource, 2, identity_.id);
  frame.Put(Frame::kDestination, 2, identity_.target);
  frame.Put(Frame::kVpod, 4, identity_.vpod);
  return frame;
}

Frame RoguePeer::Import(Handle window) const {
  Frame frame = Start(Frame::kImport);
  for (const uint64_t word :
       std::initializer_list<uint64_t>{epoch_, 1, window.hi, window.lo, 0, 0}) {
    frame.Append(8, word);
  }
  return frame;
}

Frame RoguePeer::Request(Frame::Type type, uint64_t floor, uint64_t sequence,
                         uint16_t after) const {
  Frame frame = Start(type);
  for (const uint64_t word :
       {context_, floor, sequence, sent_, uint64_t{era_} << 32 | uint64_t{after} << 16}) {
    frame.Append(8, word);
  }
  return frame;
}

void RoguePeer::AppendRandomRecord(Frame& frame, std::span<const Handle> windows) {
  const uint64_t kind = kWindow + Below(kSignal);
  const uint64_t address = OneIn(4) ? EdgeValue() : Below(kWindowBytes) / 4 * 4;
  if (kind == kWindow) {
    AppendWindow(frame, windows[Below(windows.size())]);
  } else if (kind == kRead || kind == kWrite) {
    AppendRecord(frame, kind, 0, 1 + Below(OneIn(8) ? 1500 : 24), address, random_());
  } else if (kind == kSkip) {
    AppendRecord(frame, kind, 0, 0, Below(8), 0);
  } else {
    AppendRecord(frame, kind, 1 + Below(UALINK_ATOMIC_CSWAP), 4 << Below(2), address, random_());
  }
}

std::optional<Frame> RoguePeer::AnswerTo(const Frame& frame) {
  const auto word = [&](size_t index) { return frame.Get(Frame::kBody + 8 * index, 8); };
  if (frame.type() == Frame::kImportReply) {
    if (word(0) == epoch_ && context_ == 0) context_ = word(2);
    return std::nullopt;
  }
  if (frame.type() == Frame::kImport) {
    Frame reply = Start(Frame::kImportReply);
    const uint64_t rights = UALINK_RIGHTS_ALL << 16;
    for (const uint64_t value : {word(0), word(1), kOwnContext, kWindowBytes, word(4), rights}) {
      reply.Append(8, value);
    }
    return reply;
  }

  Frame ack = Start(Frame::kAck);
  ack.Put(Frame::kLane, 1, frame.Get(Frame::kLane, 1) & 0xf0);
  for (const uint64_t value : {word(0), word(1), word(2), word(3)}) ack.Append(8, value);
  ack.Append(2, 64);
  ack.Append(2, 8704);
  AppendResult(ack, frame);
  return ack;
}

// `records` has the offsets of the records' heads, where a change is most likely to matter.
void RoguePeer::Mutate(Frame& frame, std::span<const size_t> records) {
  const size_t length = frame.bytes.size() - Frame::kBody;
  for (uint64_t changes = 1 + Below(3); changes > 0; --changes) {
    if (!records.empty() && !OneIn(4)) {
      frame.bytes[records[Below(records.size())] + Below(4)] ^= 1 << Below(8);
    } else if (OneIn(2)) {
      frame.bytes[Frame::kBody + Below(length)] ^= 1 << Below(8);
    } else {
      const size_t width = 1 << Below(4);
      frame.Put(Frame::kBody + Below(length) / width * width, width, EdgeValue());
    }
  }
  if (OneIn(8)) frame.bytes.resize(Frame::kBody + Padded(Below(length + 24)), Below(7));
  if (OneIn(32)) frame.Put(Frame::kType, 1, Below(8));
  frame.Put(Frame::kFlags, 1, OneIn(8) ? 1 : 0);
}

// Damage is what the CRC or the tag, or a check before those, should catch.
void RoguePeer::Send(Frame frame, bool may_damage) {
  constexpr size_t kLongestBody = 8000;
  frame.bytes.resize(std::min(frame.bytes.size(), Frame::kBody + kLongestBody));
  frame.Put(Frame::kLength, 2, frame.bytes.size() - Frame::kBody);
  if (cipher_) {
    frame.Put(Frame::kIncarnation, 8, epoch_);
    frame.Put(Frame::kCounter, 8, may_damage && OneIn(64) ? Below(sent_ + 1) : sent_);
    cipher_->Encrypt(frame);
  } else {
    frame.Seal();
  }
  if (may_damage && OneIn(16)) {
    const size_t size = frame.bytes.size();
    const size_t at = Frame::kVersion + Below((OneIn(2) ? size : Frame::kBody) - Frame::kVersion);
    frame.bytes[at] ^= 1 << Below(8);
    if (OneIn(4)) frame.bytes.resize(at);
  }
  if (!SendFrame(socket_, frame)) {
    throw std::system_error(errno, std::generic_category(), "cannot send a frame");
  }
  ++sent_;
}

}  // namespace ualink

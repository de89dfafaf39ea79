// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <random>
#include <span>
#include <ualink/ualink.hpp>

#include "common/base/unique_fd.h"
#include "tests/datapath/frame.h"

namespace ualink {

// A vPod member that forges frames on the tap's link to `b`. It follows the protocol otherwise, so
// that its malformed frames get as far into the driver as they can.
class RoguePeer {
 public:
  struct Identity {
    uint16_t id = 0;
    uint16_t target = 0;
    uint32_t vpod = 0;
    std::string secret;  // empty in a plain vPod
  };

  static constexpr uint64_t kWindowBytes = 4096;

  RoguePeer(const Identity& identity, uint32_t seed);

  // Gets a new context, under a new incarnation.
  void Connect(Handle window);
  // Sends a valid request of `count` fetching adds to the window's first word.
  void SendAdds(Handle window, uint64_t floor, uint64_t sequence, uint16_t after, int count);
  // Sends a random request, probe or import, with flaws.
  void SendMalformed(std::span<const Handle> windows);
  // Answers the target's requests, each after `bad_answers` malformed answers.
  void Serve(int bad_answers);

  uint64_t sent() const { return sent_; }

 private:
  uint64_t Below(uint64_t limit) { return random_() % limit; }
  bool OneIn(uint64_t count) { return Below(count) == 0; }
  uint64_t EdgeValue();

  Frame Start(Frame::Type type) const;
  Frame Import(Handle window) const;
  Frame Request(Frame::Type type, uint64_t floor, uint64_t sequence, uint16_t after) const;
  void AppendRandomRecord(Frame& frame, std::span<const Handle> windows);
  std::optional<Frame> AnswerTo(const Frame& frame);
  void Mutate(Frame& frame, std::span<const size_t> records);
  void Send(Frame frame, bool may_damage);

  const Identity identity_;
  const UniqueFd socket_;
  std::optional<FrameCipher> cipher_;
  std::mt19937_64 random_;
  uint64_t epoch_ = 0;  // also the incarnation
  uint64_t context_ = 0;
  uint64_t floor_ = 0;
  uint32_t era_ = 0;
  uint64_t sent_ = 0;
};

}  // namespace ualink

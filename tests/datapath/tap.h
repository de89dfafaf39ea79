// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "daemon/common/unique_fd.h"

namespace ualink {

// The layout is that of Documentation/frame-format.md, written again here so that the two can
// differ.
struct Frame {
  enum Type : uint8_t { kImport = 1, kRequest = 3, kAck = 5 };
  static constexpr size_t kBody = 48;
  static constexpr size_t kSequence = kBody + 16;
  static constexpr size_t kWindowRecord = kBody + 32;
  static constexpr size_t kFirstTransaction = kWindowRecord + 24;

  uint8_t type() const { return bytes[19]; }
  size_t body_length() const { return Get(22, 2); }
  uint64_t Get(size_t offset, size_t width) const;
  void Put(size_t offset, size_t width, uint64_t value);
  // Makes the CRC fit again.
  void Seal();

  int from;  // 0 for `a`, 1 for `b`
  std::vector<uint8_t> bytes;
};

// Stands where the switch would, on the one link between `a` and `b`, and forwards by hand.
class Tap {
 public:
  // May change the frame, and says whether to forward it. Runs in the tap's thread.
  using Filter = std::function<bool(Frame&)>;

  Tap();

  void SetFilter(Filter filter);
  // The frames of this type that have arrived, as they arrived.
  std::vector<Frame> Seen(Frame::Type type) const;
  void Send(const Frame& frame) const;

 private:
  void Forward(const std::stop_token& stop);

  std::array<UniqueFd, 2> sockets_;
  mutable std::mutex mutex_;
  Filter filter_;
  std::vector<Frame> seen_;
  std::jthread thread_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/unique_fd.h"
#include "tests/datapath/frame.h"

namespace ualink {

// A packet socket on the switch's end of the link of `a` (0) or of `b` (1).
UniqueFd OpenTapSocket(int side);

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

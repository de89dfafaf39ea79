// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/unique_fd.h"
#include "tests/datapath/udp.h"
#include "tests/support/lab_encapsulation.h"

namespace ualink {

// A packet socket on the switch's end of the link of `a` (0) or of `b` (1).
// It gets the frames of one encapsulation.
UniqueFd OpenTapSocket(int side, ualink_encapsulation encapsulation = LabEncapsulation());
// Both translate from or to the lab's encapsulation, and do not wait. Sending may set errno.
std::optional<Frame> ReceiveFrame(const UniqueFd& socket);
bool SendFrame(const UniqueFd& socket, const Frame& frame);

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

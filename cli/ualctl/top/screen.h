// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <termios.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/base/unique_fd.h"

namespace ualink::ctl {

// Takes over the terminal while it lives, and restores it before a signal ends or stops the
// program. Make it before any thread, because it blocks those signals.
class Screen {
 public:
  enum class Key { kQuit, kZoom, kLeft, kRight, kUp, kDown };
  struct Size {
    size_t width;
    size_t height;
  };

  Screen();
  Screen(const Screen&) = delete;
  ~Screen() { Leave(); }

  static Size size();
  void Show(const std::vector<std::string>& lines);

  // Returns early with keys, or when the screen must be drawn again or `also` can be read.
  std::vector<Key> Wait(int also, std::chrono::milliseconds timeout);

 private:
  void Enter();
  void Leave();
  void TakeSignal();

  UniqueFd signals_;
  std::optional<termios> saved_;  // unset if the input is not a terminal
  std::vector<std::string> shown_;
};

}  // namespace ualink::ctl

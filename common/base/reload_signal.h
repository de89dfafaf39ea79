// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <thread>

#include "common/base/unique_fd.h"

namespace ualink {

// Keeps SIGHUP from ending the process. Make it before any thread starts, since threads inherit the
// signal mask.
class ReloadSignal {
 public:
  ReloadSignal();

  // Calls `reload` on the thread that it returns, after each SIGHUP, also one from before.
  [[nodiscard]] std::jthread OnEach(std::function<void()> reload) const;

 private:
  UniqueFd fd_;
};

// What an agent does on SIGHUP.
void LogNothingToReload();

}  // namespace ualink

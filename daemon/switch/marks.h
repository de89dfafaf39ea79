// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <thread>

#include "daemon/switch/config.h"

namespace ualink::switchd {

// Keeps marks.bpf.c on the bridge's ports, and tells it their rates, until the thread is destroyed.
// The program then stays, so frames are marked while no agent runs. With `mark_above_bytes` zero,
// this takes it off instead.
//
// Frames pass without marks too. So a failure is only logged, and nothing waits for this thread.
std::jthread KeepPortsMarking(const Config& config);

}  // namespace ualink::switchd

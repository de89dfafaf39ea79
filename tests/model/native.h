// SPDX-License-Identifier: Apache-2.0
// The transport's cost on this host's own processor: both ends in one thread, in real time, with
// nothing between them. Each returns the bytes of 64 KiB stores for a second of CPU.
#pragma once

#include <chrono>

namespace ualink::model {

double TransportBytesPerSecond(bool encrypted, std::chrono::nanoseconds duration);

// The least that any such transport does: at each end, one copy and one CRC or AES-GCM.
double BareLoopBytesPerSecond(bool encrypted, std::chrono::nanoseconds duration);

}  // namespace ualink::model

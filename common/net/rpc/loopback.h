// SPDX-License-Identifier: Apache-2.0
#pragma once

// Who is at the other end of a TCP connection within this machine.

#include <sys/types.h>

#include <optional>

namespace ualink::rpc {

// Whether the accepted connection `fd` was made to a loopback address. Its source says less: a
// local caller may choose any of the machine's addresses.
bool IsToLoopback(int fd);

// The user who made the socket at the other end. Nothing if that is closed, or not on this machine.
std::optional<uid_t> PeerUser(int fd);

}  // namespace ualink::rpc

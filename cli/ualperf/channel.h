// SPDX-License-Identifier: Apache-2.0
// Lines of text over TCP, between ualperf and `ualperf serve`. A failure throws Failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/unique_fd.h"

namespace ualink::perf {

class Channel {
 public:
  static Channel Dial(const std::string& host, uint16_t port);
  explicit Channel(UniqueFd socket);

  void Send(std::string_view line) const;
  // Waits a minute at most.
  std::string Receive() const;
  // Waits a moment for a line, or for the end of the connection. True if either has come.
  bool Poll() const;

 private:
  UniqueFd socket_;
};

class Listener {
 public:
  // An empty address stands for all of this machine's, and port 0 for any that is free.
  Listener(const std::string& address, uint16_t port);

  uint16_t port() const;
  // Waits a moment for a client.
  std::optional<Channel> Accept() const;

 private:
  UniqueFd socket_;
};

}  // namespace ualink::perf

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ualink {

// Where a gRPC server listens, or a client dials.
struct Address {
  std::string text;       // as the user wrote it; gRPC listens on this form
  std::string unix_path;  // empty for TCP
  std::string host;       // without the brackets of an IPv6 address
  int port = 0;

  bool is_unix() const { return !unix_path.empty(); }
  // True if traffic to it cannot leave this machine.
  bool is_local() const;
  // The target to give gRPC. It has an explicit scheme, or a host called "unix" would be taken for
  // one.
  std::string target() const;
};

// Takes unix:PATH or HOST:PORT.
absl::StatusOr<Address> ParseAddress(std::string_view text);

// Plain text over TCP needs --insecure, on loopback too.
absl::Status CheckPlainTextAllowed(const Address& address, bool insecure);

// This machine's name.
std::string HostName();

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/base/unique_fd.h"

namespace ualink::sim {

// Whether something takes connections at this local address now. gRPC cannot be made to look more
// often than ten times a second.
bool IsListening(const Address& address);

// A TCP port that nothing else can get on one IPv4 address, for as long as this lives.
struct ReservedPort {
  UniqueFd socket;
  int number = 0;
};
absl::StatusOr<ReservedPort> ReservePort(const std::string& host);

}  // namespace ualink::sim

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/base/unique_fd.h"

namespace ualink {

// The listening sockets of one address. Callers wait in the backlog until a Server takes it over.
class Listener {
 public:
  // Whatever the umask, a Unix socket opens only to root, this process's user and the members of
  // `groups`.
  static absl::StatusOr<Listener> Open(const Address& address,
                                       const std::vector<gid_t>& groups = {});
  Listener(Listener&&) = default;
  // Removes a Unix socket's file.
  ~Listener();

  // Replaces those groups.
  absl::Status OpenTo(const std::vector<gid_t>& groups) const;

  // Has the port that the kernel chose, in place of 0.
  const Address& address() const { return address_; }
  // One for each address of the host's name. They do not block.
  const std::vector<UniqueFd>& sockets() const { return sockets_; }

 private:
  explicit Listener(Address address) : address_(std::move(address)) {}
  absl::Status ListenOnPath(const std::vector<gid_t>& groups);
  absl::Status ListenOnPort();

  Address address_;
  std::vector<UniqueFd> sockets_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <lldpctl.h>

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"

namespace ualink {

struct LldpAtomDeleter {
  void operator()(lldpctl_atom_t* atom) const { lldpctl_atom_dec_ref(atom); }
};
using LldpAtom = std::unique_ptr<lldpctl_atom_t, LldpAtomDeleter>;

// One connection to lldpd. It does the I/O for liblldpctl, whose own cannot be interrupted and
// reads notifications a byte at a time.
class LldpdClient {
 public:
  // Every wait ends early once `cancel_fd` is readable.
  static absl::StatusOr<std::unique_ptr<LldpdClient>> Connect(const std::string& socket_path,
                                                              int cancel_fd = -1);
  ~LldpdClient() { lldpctl_release(connection_); }

  lldpctl_conn_t* get() const { return connection_; }
  absl::Status LastError() const;

  absl::Status Configure(lldpctl_key_t setting, long value);
  absl::Status TransmitNow() { return Configure(lldpctl_k_config_tx_interval, -1); }

  // Runs the watch callback for what arrives within `timeout` (negative: no limit).
  absl::Status ReceiveNotifications(std::chrono::milliseconds timeout);

 private:
  LldpdClient(UniqueFd socket, int cancel_fd);
  ssize_t Receive(uint8_t* data, size_t size, std::chrono::milliseconds timeout);

  UniqueFd socket_;
  int cancel_fd_;
  lldpctl_conn_t* connection_;
};

}  // namespace ualink

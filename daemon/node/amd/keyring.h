// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "daemon/node/amd/ifoe.h"
#include "daemon/node/amd/settings.h"

namespace ualink::amd {

// The keys of one device, which tells nothing of them.
//
// The device wants a secret twice: to receive under it, and later to send. The manager gives it
// once, so it stays in memory between the two. It is never set for sending a second time, because
// the device may then count its frames from the start again, and repeat a nonce.
class Keyring {
 public:
  // For a device that has just been reset.
  Keyring() = default;
  // After a restart, with what PersistentKeys returned.
  explicit Keyring(const Keys& applied) : applied_(applied), slots_known_(false) {}

  // Gets as near to `desired` as the secrets allow. `applied` stays accurate after a failure.
  absl::Status Change(Ifoe& device, Keys desired, KeyId secret_id, std::string_view secret);

  const Keys& applied() const { return applied_; }
  // The keys to save. Leaves out one that a restarted agent, lacking its secret, could not send
  // under.
  Keys PersistentKeys() const;

 private:
  absl::Status ChangeSendKey(Ifoe& device, Keys& desired);

  Keys applied_;
  std::array<std::string, 2> unsent_secrets_;
  bool slots_known_ = true;  // Else a slot that counts as empty may have a key.
  bool muted_ = false;
};

}  // namespace ualink::amd

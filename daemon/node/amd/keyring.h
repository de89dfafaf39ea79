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
  // After a restart, with what Lasting gave.
  explicit Keyring(const Keys& held) : held_(held), slots_known_(false) {}

  // Gets as near to `wanted` as the secrets allow. After a failure, `held` is still true.
  absl::Status Change(Ifoe& device, Keys wanted, KeyId secret_id, std::string_view secret);

  const Keys& held() const { return held_; }
  // Without a key that a restarted agent could not send under.
  Keys Lasting() const;

 private:
  absl::Status ChangeSendKey(Ifoe& device, Keys& wanted);

  Keys held_;
  std::array<std::string, 2> unsent_secrets_;
  bool slots_known_ = true;  // Else a slot that counts as empty may have a key.
  bool muted_ = false;
};

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/keyring.h"

#include <sys/random.h>

#include <algorithm>
#include <cstring>

#include "common/base/status_macros.h"

namespace ualink::amd {
namespace {

void Wipe(std::string& secret) {
  explicit_bzero(secret.data(), secret.size());
  secret.clear();
}

// The device has no way to stop sending, so it gets a key that nobody else has.
absl::Status Mute(Ifoe& device) {
  std::string secret(IFOE_KEY_BYTES, '\0');
  if (getentropy(secret.data(), secret.size()) != 0)
    return absl::ErrnoToStatus(errno, "getentropy");
  return device.SetSendKey(0, secret);
}

}  // namespace

absl::Status Keyring::Change(Ifoe& device, Keys desired, KeyId secret_id, std::string_view secret) {
  const bool slots_known = std::exchange(slots_known_, false);
  for (uint32_t slot = 0; slot < applied_.slots.size(); ++slot) {
    if (secret_id == kNoKey || desired.slots[slot] != secret_id) continue;
    if (std::ranges::count(applied_.slots, secret_id) > 0) continue;
    applied_.slots[slot] = kNoKey;
    Wipe(unsent_secrets_[slot]);
    RETURN_IF_ERROR(device.SetReceiveKey(slot, secret));
    applied_.slots[slot] = secret_id;
    unsent_secrets_[slot] = secret;
  }
  RETURN_IF_ERROR(ChangeSendKey(device, desired));
  for (uint32_t slot = 0; slot < applied_.slots.size(); ++slot) {
    const KeyId applied = applied_.slots[slot];
    if (applied == kNoKey ? slots_known : applied == desired.slots[slot]) continue;
    RETURN_IF_ERROR(device.DropReceiveKey(slot));
    applied_.slots[slot] = kNoKey;
    Wipe(unsent_secrets_[slot]);
  }
  slots_known_ = true;
  return absl::OkStatus();
}

absl::Status Keyring::ChangeSendKey(Ifoe& device, Keys& desired) {
  const uint32_t slot = desired.slots[0] == desired.sending ? 0 : 1;
  const bool has_it = desired.sending != kNoKey && applied_.slots[slot] == desired.sending;
  if (has_it && applied_.sending == desired.sending) return absl::OkStatus();
  applied_.sending = kNoKey;
  if (has_it && !unsent_secrets_[slot].empty()) {
    muted_ = false;
    const absl::Status status = device.SetSendKey(slot, unsent_secrets_[slot]);
    Wipe(unsent_secrets_[slot]);
    if (status.ok()) applied_.sending = desired.sending;
    return status;
  }
  // Its secret is gone. The manager hands out a new key for one that is missing.
  if (has_it) desired.slots[slot] = kNoKey;
  if (!muted_) RETURN_IF_ERROR(Mute(device));
  muted_ = true;
  return absl::OkStatus();
}

Keys Keyring::PersistentKeys() const {
  Keys keys = applied_;
  for (size_t slot = 0; slot < keys.slots.size(); ++slot) {
    if (!unsent_secrets_[slot].empty()) keys.slots[slot] = kNoKey;
  }
  return keys;
}

}  // namespace ualink::amd

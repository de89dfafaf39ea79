// SPDX-License-Identifier: Apache-2.0
#pragma once

// An encrypted vPod's key changes in three steps, so that no member sends what another cannot read.
// Each is stored, and confirmed by the members before the next:
//
//   1. The new key goes into the free slot.
//   2. They send under it.
//   3. The old key's slot is emptied.
//
// A secret is given out in the first step only, and is then forgotten. So none is ever stored, and
// an accelerator that has lost its keys never gets one that frames have been sent under: whatever
// was recorded before its reboot is useless after it. It causes a new key instead.

#include <optional>
#include <vector>

#include "daemon/fabric/model/model.h"

namespace ualink {

// Takes the steps that the members' reports allow.
void AdvanceKeys(Model& model, Vpod& vpod);

// The vPod's keys that this member should have: those that it has already, and the one being
// distributed.
KeySlots DesiredKeys(const Vpod& vpod, const Accelerator& member);

// The secret that a write of the member's desired state needs, if any.
std::optional<KeySecret> SecretFor(const Accelerator& member);

// The members that delay the end of a key rotation.
std::vector<const Accelerator*> FindKeyLaggards(const Model& model, const Vpod& vpod);

// Whether it is reachable, but has no key to send under.
bool LacksSendKey(const Vpod& vpod, const Accelerator& member);

}  // namespace ualink

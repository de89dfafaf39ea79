// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/rpc/server.h"
#include "daemon/manager/pki/revocation_keeper.h"

namespace ualink {

// ualink.pki.v1.Pki.
NamedService PkiApi(Manager& manager, RevocationKeeper& keeper);

}  // namespace ualink

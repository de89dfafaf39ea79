// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/rpc/server.h"
#include "daemon/manager/history/recorder.h"

namespace ualink {

// The public gRPC service ualink.history.v1.History.
NamedService HistoryApi(Manager& manager, const history::Recorder& recorder);

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace ualink::perf {

// From now on SIGTERM and SIGINT ask the run to stop, and SIGUSR1 waits for AwaitSignal.
void CatchSignals();
bool StopRequested();

// Sleeps. True for SIGUSR1, false once a stop is requested.
bool AwaitSignal();

}  // namespace ualink::perf

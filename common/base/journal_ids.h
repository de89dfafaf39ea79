// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/base/journal.h"

// The journal entries that are not events of the API. An ID never changes.
namespace ualink::messages {

inline constexpr MessageKind kNodeAgentStarted{"node-agent-started",
                                               "9ee9e2894cec47a4a6e962cb474f5a68"};
inline constexpr MessageKind kManagerJoined{"manager-joined", "cdc4acdc048d49ec92790057c1fc3ffe"};
inline constexpr MessageKind kManagerLost{"manager-lost", "8303d049c7f345f499415c0fec995a7f"};
inline constexpr MessageKind kNodeKeptOut{"node-kept-out", "ccd057f3081d4151b943d77a2b53b3cb"};
inline constexpr MessageKind kAcceleratorConfigured{"accelerator-configured",
                                                    "bc7804fe2a2a486cb1e622cf7be5e992"};
inline constexpr MessageKind kConfigurationRefused{"configuration-refused",
                                                   "edcdd02d5feb43bcb31b9a09c778edfa"};
inline constexpr MessageKind kPortUnusable{"port-unusable", "0be2fe01ea0e41e1b4077c2de8dae3cd"};
inline constexpr MessageKind kDriverFailed{"driver-failed", "69e6bc3c72cc423ca9a46f46f62a4fa4"};
inline constexpr MessageKind kShutdownAnnounced{"shutdown-announced",
                                                "6f2d155d650d4de9a0a0d9eb04d1583d"};
inline constexpr MessageKind kSwitchAgentStarted{"switch-agent-started",
                                                 "199b18f0de164c3c9b6e3aa07060c72e"};
inline constexpr MessageKind kSwitchConfigured{"switch-configured",
                                               "438425be9c8a40f59cf8746095f6ba26"};
inline constexpr MessageKind kSwitchWriteFailed{"switch-write-failed",
                                                "0385f9e6162f42228856234d5396c872"};
inline constexpr MessageKind kBridgeRepaired{"bridge-repaired", "026e9d39516f4387ba7d29494d62fd2d"};
inline constexpr MessageKind kBridgeFault{"bridge-fault", "d58d812e4d914c949991b9746667f000"};
inline constexpr MessageKind kLldpdLost{"lldpd-lost", "841a83f3f4374c448137494a26e2799e"};
inline constexpr MessageKind kChangeDenied{"change-denied", "f8ee1dc170454e63b765795f498e712c"};
inline constexpr MessageKind kLeadLost{"lead-lost", "5b0c7d1e93a24f6f8a47c2e1d6b9f034"};
inline constexpr MessageKind kQuorumLost{"quorum-lost", "c81f42a7e05d4b39b6d3907a5e2c18fd"};
inline constexpr MessageKind kEtcdRefuses{"etcd-refuses", "42070fd225b7408984b567f6e0c1bdbf"};
inline constexpr MessageKind kHandoverAsked{"handover-asked", "27e9b6f4d8c1470e95a0f3b87c64d21a"};

}  // namespace ualink::messages

// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/rules.h"

namespace ualink::rpc {
namespace {

using enum Role;
using enum CallKind;

constexpr Roles kAdmins = {kAdmin};
constexpr Roles kReaders = {kAdmin, kViewer};
// The handlers keep a tenant to its own vPods, and a node to its own name and slot.
constexpr Roles kVpodOwners = {kAdmin, kTenant};
constexpr Roles kVpodReaders = {kAdmin, kViewer, kTenant};
constexpr Roles kNodes = {kNode};
constexpr Roles kSwitchWriters = {kAdmin, kManager};
constexpr Roles kSwitchReaders = {kAdmin, kViewer, kManager};

constexpr std::string_view kFabric = "ualink.fabric.v1.Fabric";
constexpr std::string_view kTelemetry = "ualink.telemetry.v1.Telemetry";
constexpr std::string_view kHistory = "ualink.history.v1.History";
constexpr std::string_view kManagers = "ualink.election.v1.Managers";
constexpr std::string_view kGnmi = "gnmi.gNMI";

constexpr Rule kRules[] = {
    {kFabric, "GetStatus", kVpodReaders},
    {kFabric, "ListVpods", kVpodReaders},
    {kFabric, "GetVpod", kVpodReaders},
    {kFabric, "WaitVpod", kVpodReaders, kWait},
    {kFabric, "ListEvents", kVpodReaders},
    {kFabric, "Watch", kVpodReaders, kWait},
    {kFabric, "ListTenants", kVpodReaders},
    {kFabric, "GetTenant", kVpodReaders},

    {kFabric, "CreateVpod", kVpodOwners, kChange},
    {kFabric, "DeleteVpod", kVpodOwners, kChange},
    {kFabric, "AddMembers", kVpodOwners, kChange},
    {kFabric, "RemoveMembers", kVpodOwners, kChange},
    {kFabric, "MoveMembers", kVpodOwners, kChange},
    {kFabric, "UpdateVpod", kVpodOwners, kChange},
    {kFabric, "RotateKey", kVpodOwners, kChange},

    {kFabric, "ListAccelerators", kReaders},
    {kFabric, "GetAccelerator", kReaders},
    {kFabric, "ListStations", kReaders},
    {kFabric, "GetStation", kReaders},
    {kFabric, "ListLinks", kReaders},
    {kFabric, "GetLink", kReaders},
    {kFabric, "ListSwitches", kReaders},
    {kFabric, "GetSwitch", kReaders},
    {kFabric, "ListTrays", kReaders},
    {kFabric, "GetTray", kReaders},
    {kFabric, "ListNodes", kReaders},
    {kFabric, "GetNode", kReaders},
    {kFabric, "ListDrains", kReaders},
    {kFabric, "WaitDrain", kReaders, kWait},

    {kFabric, "ApplyLayout", kAdmins, kChange},
    {kFabric, "Drain", kAdmins, kChange},
    {kFabric, "Undrain", kAdmins, kChange},
    {kFabric, "Forget", kAdmins, kChange},
    {kFabric, "ReclaimNode", kAdmins, kChange},
    {kFabric, "AssumeLinks", kAdmins, kChange},
    {kFabric, "Restore", kAdmins, kChange},
    {kFabric, "Adopt", kAdmins, kChange},
    {kFabric, "Reset", kAdmins, kChange},
    // It holds a secret.
    {kFabric, "Backup", kAdmins},

    {kTelemetry, "ListLinkCounters", kReaders},
    {kTelemetry, "ListHardware", kReaders},
    {kTelemetry, "Ping", kReaders},
    // These load a whole vPod.
    {kTelemetry, "ProbeVpod", kAdmins, kChange},
    {kTelemetry, "CheckAllReduce", kAdmins, kChange},
    {"ualink.doctor.v1.Doctor", "Diagnose", kReaders},

    {kHistory, "ListWorstLinks", kReaders},
    {kHistory, "GetLinkHistory", kReaders},
    {kHistory, "GetVpodReport", kVpodReaders},

    {"ualink.election.v1.Election", "WatchLead", kAnyCaller, kWait},
    {kManagers, "ListManagers", kReaders},
    {kManagers, "Handover", kAdmins, kChange},

    {"ualink.pki.v1.Pki", "PublishRevocations", kAdmins, kChange},
    {"ualink.pki.v1.SwitchPki", "PutRevocations", kSwitchWriters},

    {"ualink.node.v1.NodeService", "Session", kNodes},
    {"ualink.telemetry.v1.NodeTelemetry", "Session", kNodes},

    {kGnmi, "Capabilities", kSwitchReaders},
    {kGnmi, "Get", kSwitchReaders},
    {kGnmi, "Subscribe", kSwitchReaders, kWait},
    {kGnmi, "Set", kSwitchWriters},

    {"grpc.health.v1.Health", "Check", kAnyCaller},
    {"grpc.health.v1.Health", "Watch", kAnyCaller, kWait},
    {"grpc.reflection.v1alpha.ServerReflection", "ServerReflectionInfo", kAnyCaller},
    // Clients try this first, and need to hear that it is not implemented.
    {"grpc.reflection.v1.ServerReflection", "ServerReflectionInfo", kAnyCaller},
};

constexpr Limits kOperatorLimits = {kLargestMessageBytes, 1024, 1024, 768, 5000, 100'000};
constexpr Limits kViewerLimits = {1 << 20, 128, 128, 96, 500, 10'000};
constexpr Limits kTenantLimits = {1 << 20, 64, 64, 48, 100, 2000};
constexpr Limits kDeviceLimits = {8 << 20, 8, 8, 2, 5, 5000};

}  // namespace

std::span<const Rule> AllRules() { return kRules; }

const Limits& LimitsOf(Role role) {
  switch (role) {
    case kAdmin:
    case kManager:
      return kOperatorLimits;
    case kViewer:
      return kViewerLimits;
    case kTenant:
      return kTenantLimits;
    case kNode:
    case kSwitch:
      break;
  }
  return kDeviceLimits;
}

}  // namespace ualink::rpc

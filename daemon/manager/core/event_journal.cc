// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/core/event_journal.h"

#include <cstdlib>

#include "common/base/journal.h"

namespace ualink {
namespace {

// An ID never changes. `systemd-id128 new` makes one for a new kind.
MessageKind MessageOf(EventKind kind) {
  switch (kind) {
    case EventKind::kManagerStarted:
      return {"manager-started", "b55eff9e8f7e4e61b1eee28de44d60ed"};
    case EventKind::kWritesHeld:
      return {"writes-held", "7a635a664e444cdf95e8bd8829dddca1"};
    case EventKind::kWritesResumed:
      return {"writes-resumed", "1dcbf42599b04990b566e3876e24298f"};
    case EventKind::kStateRestored:
      return {"state-restored", "713bf475b23548cbb26677b6ba75bf82"};
    case EventKind::kStateAdopted:
      return {"state-adopted", "8885a6699042407a91138b83f81b3764"};
    case EventKind::kStateReset:
      return {"state-reset", "9005187c2aab422f8f9baae06e9bce24"};
    case EventKind::kVpodCreated:
      return {"vpod-created", "4f8976eaa8f04f3fb6a9c1df2640c02e"};
    case EventKind::kVpodChanged:
      return {"vpod-changed", "a662d01d289946fe9d0bdd07ed8bfd77"};
    case EventKind::kVpodDeleted:
      return {"vpod-deleted", "f8d30145fc7844c2a1939d68e712bf62"};
    case EventKind::kVpodReady:
      return {"vpod-ready", "52a8e5439605443d822a80e23bf11d72"};
    case EventKind::kVpodGone:
      return {"vpod-gone", "5c61ed70aeae4402a12bf1178f6767de"};
    case EventKind::kVpodHealth:
      return {"vpod-health", "86b1f85fafa6416f9648921a37ee0c0a"};
    case EventKind::kVpodBelowFloor:
      return {"vpod-below-floor", "1b53835b5b8b483ea636a526dd04c7d3"};
    case EventKind::kVpodAboveFloor:
      return {"vpod-above-floor", "f1fea2685df2483d9adfdee49608ae35"};
    case EventKind::kAcceleratorQuarantined:
      return {"accelerator-quarantined", "e348f4c957f94405895f30dff8f38642"};
    case EventKind::kLinksDown:
      return {"links-down", "1e135514fe804a708009f8e5503169f6"};
    case EventKind::kLinksUp:
      return {"links-up", "75a82b7041b748aa8791542a95dc7959"};
    case EventKind::kLinksFlapped:
      return {"links-flapped", "a8f0c9284c36449d919a232b7eaf3cba"};
    case EventKind::kLinksHeldDown:
      return {"links-held-down", "4bdc7cd00ebf4716a9476c5ac62f0a0b"};
    case EventKind::kLinksReleased:
      return {"links-released", "8383585272864d659c7a0e80b81f2c18"};
    case EventKind::kLinksMoved:
      return {"links-moved", "129bf90566764dfab93efd7591064f48"};
    case EventKind::kDeviceFound:
      return {"device-found", "bae22550836340c8975998442ad4127b"};
    case EventKind::kDeviceReplaced:
      return {"device-replaced", "93fc5226e42446f89b4e73bc9d6562bd"};
    case EventKind::kDeviceUnreachable:
      return {"device-unreachable", "f9badf6229bd4f809a554ae8966f1a90"};
    case EventKind::kDeviceReturned:
      return {"device-returned", "d9cfcd57e65543059ac26d58926e0113"};
    case EventKind::kDeviceKeptOut:
      return {"device-kept-out", "6b5f630408524150b834672396159671"};
    case EventKind::kDeviceRefuses:
      return {"device-refuses", "901fb5f36008417d9d5de757143a32ac"};
    case EventKind::kNodeShutdown:
      return {"node-shutdown", "853ec4b4468d4dc19c0d5f23df9e110b"};
    case EventKind::kTablesEdited:
      return {"tables-edited", "9fbb576360b84376b57ab1637b631d1d"};
    case EventKind::kPartDrained:
      return {"part-drained", "a017c4bb61404efba576106674698244"};
    case EventKind::kPartUndrained:
      return {"part-undrained", "7a4d1d289dbb4fcb8eb8649d7393ea0b"};
    case EventKind::kNodeReclaimed:
      return {"node-reclaimed", "c1b6e0f2a7d94c3f8e5b2d6a90f47e13"};
    case EventKind::kPartForgotten:
      return {"part-forgotten", "a76b8e1799aa4bd783dbd611e1604cf8"};
    case EventKind::kKeyRotated:
      return {"key-rotated", "6547f8517f4d4e4cb9adf4580cb94b7d"};
    case EventKind::kLinksAssumed:
      return {"links-assumed", "39ae0c932bcc4eb98692c16348309c75"};
    case EventKind::kFindingOpened:
      return {"finding-opened", "ba339af637664b20b6cbd0892b5cf7f5"};
    case EventKind::kFindingClosed:
      return {"finding-closed", "00758f1a8c3247c19a9de09c8959fb3c"};
    case EventKind::kLinksTakenOut:
      return {"links-taken-out", "c93ff417db764747a5085abf051b0a5e"};
    case EventKind::kLinksTakenBack:
      return {"links-taken-back", "dc82d749aed040cf84373cfd933f861c"};
    case EventKind::kConfigReloaded:
      return {"config-reloaded", "5e0b7c31d2a84f6b9c47e81a03f6d925"};
    case EventKind::kConfigRefused:
      return {"config-refused", "a94d26f08b1e4c73b5d0297ce6183f4a"};
    case EventKind::kRevocationsStored:
      return {"revocations-stored", "37c8f15a6e9042dd8a3b64f7b2c05e19"};
  }
  std::abort();
}

std::string NameOf(VpodHealth health) {
  switch (health) {
    case VpodHealth::kHealthy:
      return "healthy";
    case VpodHealth::kDegraded:
      return "degraded";
    case VpodHealth::kPartitioned:
      return "partitioned";
    case VpodHealth::kUnknown:
      break;
  }
  return "unknown";
}

JournalFields FieldsOf(const Event& event) {
  JournalFields fields = {{"REVISION", fmt::to_string(event.revision)},
                          {"CALLER", event.origin.caller},
                          {"REQUEST_ID", event.origin.request_id},
                          {"FINDING", event.finding},
                          {"PART", event.part}};
  if (event.vpod_details.size() == 1) {
    fields.push_back({"TENANT", event.vpod_details[0].tenant});
    for (const auto& [key, value] : event.vpod_details[0].labels) {
      fields.push_back({"LABEL", fmt::format("{}={}", key, value)});
    }
  }
  if (event.health) {
    fields.push_back({"HEALTH", NameOf(*event.health)});
    fields.push_back({"BANDWIDTH", event.bandwidth.Text()});
  }
  const auto add = [&](std::string_view name, const auto& values) {
    for (const auto& value : values) fields.push_back({name, fmt::format("{}", value)});
  };
  add("TRAY", event.trays);
  add("VPOD", event.vpods);
  add("SWITCH", event.switches);
  add("NODE", event.nodes);
  add("ACCEL", event.accelerators);
  add("LINK", event.links);
  return fields;
}

}  // namespace

void LogEvent(const Event& event) {
  const std::string& caller = event.origin.caller;
  LogEntry(event.bad ? Severity::kWarning : Severity::kInfo, MessageOf(event.kind),
           caller.empty() ? event.text : fmt::format("{}; asked by {}", event.text, caller),
           FieldsOf(event));
}

}  // namespace ualink

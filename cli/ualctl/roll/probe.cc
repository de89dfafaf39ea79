// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/roll/probe.h"

#include <algorithm>
#include <set>

#include "cli/ualctl/doctor/trial_vpod.h"
#include "cli/ualctl/probe/link_results.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
namespace probing = telemetry::v1;

void CountLink(const api::Link& link, const LinkResults& results, PartProbe& probe) {
  const auto [passed, failure, unanswered] = results.Of(link);
  probe.passed += passed;
  // DOWN says that no peer has a link to probe it from.
  if (passed || (failure && failure->result() == probing::PATH_RESULT_DOWN)) return;
  ++probe.failed;
  if (unanswered) {
    probe.detail = *unanswered;
  } else if (failure) {
    probe.detail = fmt::format("link {}: {} of {} probes were lost", link.name(),
                               failure->sent() - failure->answered(), failure->sent());
  } else {
    probe.detail = "more links fail than the manager lists";
  }
}

absl::StatusOr<PartProbe> ProbeInVpods(Client& client, const PartState& state) {
  api::ListVpodsResponse all;
  RETURN_IF_ERROR(client.ListAll(api::ListVpodsRequest(), all));
  PartProbe probe{.detail = "it has no link in a vpod of two or more"};
  for (const api::Vpod& vpod : all.vpods()) {
    const auto is_member = [&](const api::Link& link) {
      return std::ranges::binary_search(vpod.accelerators(), link.accelerator());
    };
    if (vpod.accelerators_size() < 2 || std::ranges::none_of(state.sound_links, is_member))
      continue;
    probing::ProbeVpodRequest request;
    request.set_vpod(vpod.name());
    probing::ProbeVpodResponse response;
    const absl::Status status = client.Call(request, response);
    // The vPod is changing, or gone.
    if (!ErrorReason(status).empty()) continue;
    RETURN_IF_ERROR(status);
    const LinkResults results(response);
    for (const api::Link& link : state.sound_links) {
      if (is_member(link)) CountLink(link, results, probe);
    }
  }
  return probe;
}

absl::Status CreateTrialVpod(Client& client, const PartState& state, TrialVpod& vpod) {
  if (!state.nodes.empty()) return vpod.CreateOnNodes(state.nodes).status();
  api::Status rack;
  RETURN_IF_ERROR(client.Call(api::GetStatusRequest(), rack));
  if (rack.free_accelerators_size() < 2) return absl::OkStatus();
  return vpod.Create({rack.free_accelerators().begin(), rack.free_accelerators().end()},
                     {state.part});
}

}  // namespace

absl::StatusOr<PartProbe> ProbePart(Client& client, const PartState& state) {
  absl::StatusOr<PartProbe> probe = ProbeInVpods(client, state);
  if (!probe.ok() || probe->passed + probe->failed > 0) return probe;
  TrialVpod vpod(client);
  const absl::Status created = CreateTrialVpod(client, state, vpod);
  if (created.ok()) {
    probe = ProbeInVpods(client, state);
  } else if (ErrorReason(created).empty()) {
    probe = created;
  } else {
    probe->detail = std::string(created.message());
  }
  RETURN_IF_ERROR(vpod.Remove());
  return probe;
}

}  // namespace ualink::ctl

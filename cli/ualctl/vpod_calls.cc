// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/vpod_calls.h"

#include <nlohmann/json.hpp>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/poll.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink::ctl {

absl::StatusOr<bool> FollowChange(Context& context, api::VpodState state, api::Vpod& vpod) {
  api::WaitVpodRequest request;
  request.set_name(vpod.name());
  request.set_uid(vpod.uid());
  api::WaitVpodResponse answer;
  const absl::Status status = Poll(context.client, request, answer, [&](const auto& now) {
    return !now.has_vpod() || now.vpod().state() != state;
  });
  if (!status.ok()) {
    return Annotate(status, fmt::format("vpod {}: the change is stored, but not confirmed",
                                        Quoted(vpod.name())));
  }
  if (answer.has_vpod()) vpod = answer.vpod();
  return answer.has_vpod();
}

absl::Status StillPending(const Context& context, const api::Vpod& vpod) {
  return StillPending(context, "vpod " + Quoted(vpod.name()), ToRecord(vpod).at("pending"),
                      "vpod show " + vpod.name());
}

std::string Sentence(const api::Vpod& vpod, std::string_view outcome) {
  const std::string start = fmt::format("{}vpod {} {}", vpod.encrypted() ? "encrypted " : "",
                                        Quoted(vpod.name()), outcome);
  if (vpod.accelerators().empty()) return start + ": no accelerators";
  return fmt::format("{}: {} {}", start,
                     vpod.accelerators_size() == 1 ? "accelerator" : "accelerators",
                     FormatIdList({vpod.accelerators().data(), size_t(vpod.accelerators_size())}));
}

std::string Sentence(const api::Vpod& vpod) {
  const Record record = ToRecord(vpod);
  auto text = [&](const char* field) { return record.at(field).get<std::string>(); };
  std::string sentence = Sentence(vpod, "is " + text("state"));
  if (vpod.state() == api::VPOD_STATE_READY && vpod.health() != api::VPOD_HEALTH_HEALTHY) {
    sentence += fmt::format("; health {}, {} bandwidth", text("health"), text("bandwidth"));
  }
  if (vpod.state() == api::VPOD_STATE_READY && !vpod.key_pending().empty()) {
    sentence += "; its new key waits for " + SummariseConditions(record.at("key_pending"));
  }
  return sentence;
}

}  // namespace ualink::ctl

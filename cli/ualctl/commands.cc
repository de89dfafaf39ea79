// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/commands.h"

#include <google/protobuf/util/time_util.h>

#include <nlohmann/json.hpp>
#include <random>

#include "absl/time/clock.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/messages.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
using google::protobuf::Message;

absl::Status Annotate(const absl::Status& status, std::string_view prefix) {
  return {status.code(), fmt::format("{}: {}", prefix, status)};
}

// Asks until `done(answer)` or the timeout, and leaves the latest answer in `answer`. The manager
// holds each call only briefly, so that this answer is fresh when time runs out. It is an error if
// there is no fresh one.
template <typename Request, typename Answer, typename Done>
absl::Status Poll(Client& client, Request request, Answer& answer, Done done) {
  constexpr absl::Duration kFresh = absl::Seconds(3);
  const absl::Duration hold = std::min(absl::Seconds(1), client.timeout() / 4);
  *request.mutable_max_wait() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(absl::ToInt64Nanoseconds(hold));

  absl::Time answered = absl::InfinitePast();
  do {
    Answer next;
    if (absl::Status status = client.Call(request, next); !status.ok()) {
      const bool fresh = absl::IsDeadlineExceeded(status) && absl::Now() - answered < kFresh;
      return fresh ? absl::OkStatus() : status;
    }
    answered = absl::Now();
    answer = std::move(next);
  } while (!done(answer));
  return absl::OkStatus();
}

absl::Status NotSettled(const StatusCommand& command, const api::Status& status,
                        absl::Duration timeout) {
  std::string lack;
  if (!status.writes_held().empty()) {
    lack = "the manager writes to no device: " + status.writes_held();
  } else if (status.accelerators().total() < command.expect_accelerators) {
    lack = fmt::format("{} of {} accelerators are known; see ualctl node list, or raise --timeout",
                       status.accelerators().total(), command.expect_accelerators);
  } else if (status.links().up() < command.expect_links) {
    lack = fmt::format("{} of {} links are up; see ualctl link list, or raise --timeout",
                       status.links().up(), command.expect_links);
  } else {
    lack = fmt::format("still waiting for {}; check the agents there, or raise --timeout",
                       SummariseConditions(ToRecord(status).at("pending")));
  }
  return absl::DeadlineExceededError(
      fmt::format("timed out after {}: {}", absl::FormatDuration(timeout), lack));
}

absl::Status Execute(const StatusCommand& command, Client& client, Printer& printer) {
  api::GetStatusRequest request;
  request.set_expect_accelerators(command.expect_accelerators);
  request.set_expect_links(command.expect_links);
  api::Status status;
  if (command.wait) {
    client.WaitForManager();
    RETURN_IF_ERROR(Poll(client, request, status, std::mem_fn(&api::Status::settled)));
  } else {
    RETURN_IF_ERROR(client.Call(request, status));
  }
  printer.PrintStatus(ToRecord(status));
  if (command.wait && !status.settled()) return NotSettled(command, status, client.timeout());
  return absl::OkStatus();
}

absl::Status Execute(const ListCommand& command, Client& client, Printer& printer) {
  const auto request = NewMessage("List" + command.kind->plural + "Request");
  const auto page = NewMessage("List" + command.kind->plural + "Response");
  RETURN_IF_ERROR(SetFields(command.filters, *request));

  const Parameter page_token = {"page_token"};
  Argument token = {&page_token};
  Printer::List list{.columns = command.kind->columns};
  do {
    RETURN_IF_ERROR(SetFields({&token, 1}, *request));
    RETURN_IF_ERROR(client.Call(*request, *page));
    const Record fields = ToRecord(*page);
    // The items are the first field of every list response.
    for (const Record& item : fields.front()) printer.Add(list, item);
    token.text = fields.at("next_page_token");
  } while (!token.text.empty());
  printer.PrintList(std::move(list));
  return absl::OkStatus();
}

absl::Status Execute(const ShowCommand& command, Client& client, Printer& printer) {
  const auto request = NewMessage("Get" + command.kind->message + "Request");
  const auto object = NewMessage(command.kind->message);
  RETURN_IF_ERROR(SetFields(command.key, *request));
  RETURN_IF_ERROR(client.Call(*request, *object));
  printer.PrintObject(ToRecord(*object));
  return absl::OkStatus();
}

std::string RandomRequestId() {
  std::random_device random;
  return fmt::format("ualctl-{:08x}{:08x}{:08x}", random(), random(), random());
}

// Sends a change, whose options are `sent`. It always has a request ID, so that both the client and
// the user can safely repeat it.
absl::Status Change(Client& client, const ChangeOptions& options, api::ChangeOptions& sent,
                    const Message& request, Message& response) {
  sent.set_request_id(options.request_id.empty() ? RandomRequestId() : options.request_id);
  sent.set_validate_only(options.dry_run);

  // Asking something harmless first tells a manager that is absent from one that was lost with the
  // change in its hands.
  api::Status unused;
  if (absl::Status status = client.Call(api::GetStatusRequest(), unused); !status.ok()) {
    return Annotate(status, "nothing was changed");
  }
  absl::Status status = client.Call(request, response);
  if (!absl::IsDeadlineExceeded(status) || options.dry_run) return status;
  return Annotate(status, fmt::format("the outcome is unknown; repeat with --request-id {}",
                                      Quoted(sent.request_id())));
}

// Waits while `vpod` is in `state`, and updates it. Tells whether it still exists.
absl::StatusOr<bool> WaitWhile(Client& client, api::VpodState state, api::Vpod& vpod) {
  api::WaitVpodRequest request;
  request.set_name(vpod.name());
  request.set_uid(vpod.uid());
  api::WaitVpodResponse answer;
  const absl::Status status = Poll(client, request, answer, [&](const auto& answer) {
    return !answer.has_vpod() || answer.vpod().state() != state;
  });
  if (!status.ok()) {
    return Annotate(status, fmt::format("vpod {}: the change is stored, but not confirmed",
                                        Quoted(vpod.name())));
  }
  if (answer.has_vpod()) vpod = answer.vpod();
  return answer.has_vpod();
}

std::string Sentence(const api::Vpod& vpod, std::string_view outcome) {
  return fmt::format("vpod {} {}: {} {}", Quoted(vpod.name()), outcome,
                     vpod.accelerators_size() == 1 ? "accelerator" : "accelerators",
                     FormatField("accelerators", ToRecord(vpod).at("accelerators")).text);
}

void PrintVpod(Printer& printer, const api::Vpod& vpod) {
  const Record record = ToRecord(vpod);
  auto text = [&](const char* field) { return record.at(field).get<std::string>(); };
  std::string sentence = Sentence(vpod, "is " + text("state"));
  if (vpod.state() == api::VPOD_STATE_READY && vpod.health() != api::VPOD_HEALTH_HEALTHY) {
    sentence += fmt::format("; health {}, {} bandwidth", text("health"), text("bandwidth"));
  }
  printer.PrintOutcome(record, sentence);
}

bool PrintIfNotWaiting(Printer& printer, const ChangeOptions& options, const api::Vpod& vpod,
                       const std::string& changed) {
  if (options.dry_run) {
    printer.PrintOutcome(ToRecord(vpod), Sentence(vpod, "would be " + changed));
  } else if (options.no_wait) {
    PrintVpod(printer, vpod);
  }
  return options.dry_run || options.no_wait;
}

absl::Status StillPending(const api::Vpod& vpod, absl::Duration timeout) {
  return absl::DeadlineExceededError(fmt::format(
      "vpod {0}: timed out after {1}, waiting for {2}; the change is stored and goes on: follow it "
      "with ualctl vpod show {3}",
      Quoted(vpod.name()), absl::FormatDuration(timeout),
      SummariseConditions(ToRecord(vpod).at("pending")), vpod.name()));
}

absl::Status Execute(const CreateVpodCommand& command, Client& client, Printer& printer) {
  api::CreateVpodRequest request;
  request.set_name(command.name);
  request.mutable_accelerators()->Add(command.accelerators.begin(), command.accelerators.end());
  request.set_size(command.size);
  request.mutable_labels()->insert(command.labels.begin(), command.labels.end());
  api::CreateVpodResponse response;
  RETURN_IF_ERROR(Change(client, command.options, *request.mutable_options(), request, response));

  api::Vpod& vpod = *response.mutable_vpod();
  if (PrintIfNotWaiting(printer, command.options, vpod, "created")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool exists, WaitWhile(client, api::VPOD_STATE_PENDING, vpod));
  if (!exists || vpod.state() == api::VPOD_STATE_DELETING) {
    return absl::AbortedError(fmt::format(
        "vpod {}: it was created, and has been deleted since; create it again as a new request",
        Quoted(vpod.name())));
  }
  PrintVpod(printer, vpod);
  return vpod.state() == api::VPOD_STATE_READY ? absl::OkStatus()
                                               : StillPending(vpod, client.timeout());
}

absl::Status Execute(const DeleteVpodCommand& command, Client& client, Printer& printer) {
  api::DeleteVpodRequest request;
  request.set_name(command.name);
  request.set_etag(command.etag);
  request.set_force(command.force);
  api::DeleteVpodResponse response;
  RETURN_IF_ERROR(Change(client, command.options, *request.mutable_options(), request, response));

  api::Vpod& vpod = *response.mutable_vpod();
  if (PrintIfNotWaiting(printer, command.options, vpod, "deleted")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool exists, WaitWhile(client, api::VPOD_STATE_DELETING, vpod));
  if (exists) {
    PrintVpod(printer, vpod);
    return StillPending(vpod, client.timeout());
  }
  vpod.clear_pending();
  Record record = ToRecord(vpod);
  record["state"] = "deleted";
  printer.PrintOutcome(record, Sentence(vpod, "is deleted"));
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const Command& command, Client& client, Printer& printer) {
  return std::visit([&](const auto& chosen) { return Execute(chosen, client, printer); }, command);
}

}  // namespace ualink::ctl

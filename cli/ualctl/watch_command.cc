// SPDX-License-Identifier: Apache-2.0
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/arguments.h"
#include "cli/ualctl/command.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

absl::StatusOr<api::WatchRequest> ReadWatchRequest(const Arguments& arguments) {
  api::WatchRequest request;
  if (arguments.Given("--since")) {
    ASSIGN_OR_RETURN(const uint64_t since, ParseRevision("--since", arguments.Text("--since")));
    request.set_since(since);
  }
  request.set_epoch(arguments.Text("--epoch"));
  request.set_vpod(arguments.Text("--vpod"));
  return request;
}

Result Watch(Context& context) {
  ASSIGN_OR_RETURN(api::WatchRequest request, ReadWatchRequest(context.arguments));
  ASSIGN_OR_RETURN(const uint64_t most, context.arguments.Number("--count", 0, 1));
  // The default timeout bounds only this first call, so that a frozen manager is still reported.
  api::Status unused;
  RETURN_IF_ERROR(context.client.Call(api::GetStatusRequest(), unused));
  Client client =
      context.timeout_given ? context.client : context.client.WithTimeout(absl::InfiniteDuration());
  client.OnLoss([] { std::cerr << "ualctl: the manager went away; waiting for it to return\n"; });

  api::WatchResponse response;
  uint64_t printed = 0;
  auto wants_more = [&] { return context.out.good() && (most == 0 || printed < most); };
  auto print = [&] {
    for (const api::Event& event : response.events()) {
      if (!wants_more()) break;
      Record record = ToRecord(event);
      record["epoch"] = response.epoch();
      context.printer.PrintEvent(record);
      ++printed;
    }
    context.out.flush();
    request.set_since(response.revision());
    request.set_epoch(response.epoch());
    return wants_more();
  };
  while (wants_more()) {
    const absl::Status status = client.Stream(request, response, print);
    if (!absl::IsDeadlineExceeded(status) || !client.connected()) {
      RETURN_IF_ERROR(status);
    } else if (most == 0) {
      break;
    } else {
      return absl::DeadlineExceededError("timed out after " +
                                         absl::FormatDuration(client.timeout()) +
                                         ": fewer events came than --count; raise --timeout");
    }
  }
  return Exit::kDone;
}

std::vector<Command> WatchCommands() {
  return {{
      .words = "event watch",
      .help = "Print each as it happens, until stopped",
      .options = {{"--since", "REVISION", "Start after this one; 0 for all that are kept"},
                  {"--epoch", "EPOCH", "Fail unless the revision is of this history"},
                  {.name = "--vpod",
                   .value = "NAME",
                   .help = "Only those of this vPod",
                   .offer = Offer::kVpods},
                  {"--count", "N", "Stop after N events"}},
      .examples = {"event watch", "event watch --since 0 --vpod train -o json"},
      .run = Watch,
  }};
}

const Family watch_family(WatchCommands);

}  // namespace
}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
// Where a vPod would fit. Each manager's dry run decides, so the answer is what `vpod create` does.
#include <atomic>
#include <nlohmann/json.hpp>
#include <random>

#include "absl/strings/strip.h"
#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/vpod_calls.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

absl::StatusOr<api::CreateVpodRequest> ReadFitRequest(const Arguments& arguments) {
  if (!arguments.Given("--size")) {
    return absl::InvalidArgumentError("--size is required; give the number of accelerators");
  }
  api::CreateVpodRequest request;
  request.mutable_options()->set_validate_only(true);
  request.set_name(fmt::format("fit-{:08x}", std::random_device()()));
  ASSIGN_OR_RETURN(const uint32_t size, arguments.Number("--size", 0, 1));
  request.set_size(size);
  request.set_encrypted(arguments.Given("--encrypt"));
  request.set_tenant(arguments.Text("--tenant"));
  return request;
}

// As against a mistake, or a manager that would not say.
bool IsNoRoom(const absl::Status& refusal) {
  const std::string reason = ErrorReason(refusal);
  return !reason.empty() && reason != "ERROR_REASON_LIMIT_EXCEEDED" &&
         !absl::IsInvalidArgument(refusal) && !absl::IsPermissionDenied(refusal);
}

absl::StatusOr<Record> TryFit(Client& client, const api::CreateVpodRequest& request) {
  client.RefuseStale();
  api::Status rack;
  RETURN_IF_ERROR(client.Call(api::GetStatusRequest(), rack));
  api::CreateVpodResponse response;
  const absl::Status placed = client.Call(request, response);
  absl::string_view refusal = placed.message();
  absl::ConsumePrefix(&refusal, "vpod " + Quoted(request.name()) + ": ");
  if (!placed.ok() && !IsNoRoom(placed)) return absl::Status(placed.code(), refusal);
  // The cause, without the advice for one who creates a vPod.
  refusal = refusal.substr(0, refusal.find("; "));

  const Record vpod = ToRecord(response.vpod());
  Record record = {{"fits", placed.ok()}, {"free", rack.free_accelerators_size()}};
  for (const char* field : {"accelerators", "nodes", "bandwidth", "bandwidth_ratio"}) {
    record[field] = vpod.at(field);
  }
  record["detail"] = placed.ok() ? response.vpod().detail() : std::string(refusal);
  return record;
}

// The fullest rack that will do comes first, which keeps the empty ones for large jobs.
Record FitRank(const Record& fit) {
  const int free = fit.at("free");
  const bool fits = fit.at("fits");
  return Record::array({!fits, -fit.at("bandwidth_ratio").get<double>(), fit.at("nodes").size(),
                        fits ? free : -free});
}

Result Fit(Context& context) {
  static const Column kColumns[] = {{"FITS", "fits"},
                                    {"FREE", "free"},
                                    {"BANDWIDTH", "bandwidth"},
                                    {"NODES", "nodes"},
                                    {.heading = "DETAIL", .field = "detail", .only_if_used = true}};
  ASSIGN_OR_RETURN(const api::CreateVpodRequest request, ReadFitRequest(context.arguments));
  std::atomic<bool> fits_somewhere = false;
  const auto ask = [&](Context& rack) -> Result {
    ASSIGN_OR_RETURN(Record fit, TryFit(rack.client, request));
    if (fit.at("fits") == true) {
      fits_somewhere = true;
    } else if (rack.format != "json") {
      fit["bandwidth"] = "";
    }
    rack.printer.PrintItem(kColumns, fit);
    return Exit::kDone;
  };
  ASSIGN_OR_RETURN(const Exit exit, JoinLists(context, ask, {.key = FitRank}));
  if (exit != Exit::kDone || fits_somewhere) return exit;
  return absl::ResourceExhaustedError(
      fmt::format("a vpod of {} does not fit now; free some, or ask for fewer",
                  Counted(request.size(), "accelerator")));
}

std::vector<Command> FitCommands() {
  return {{.words = "vpod fit",
           .help = "Say in which racks one would fit, best first",
           .options = {{"--size", "N", "How many accelerators (required)"},
                       {"--encrypt", "", "It is to be encrypted"},
                       {.name = "--tenant",
                        .value = "NAME",
                        .help = "Whose it is to be",
                        .offer = Offer::kTenants}},
           .examples = {"vpod fit --size 32 --all-contexts"},
           .run = Fit,
           .run_on_all = Fit}};
}

const Family fit_family(FitCommands);

}  // namespace
}  // namespace ualink::ctl

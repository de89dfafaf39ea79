// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <nlohmann/json.hpp>

#include "cli/ualctl/arguments.h"
#include "cli/ualctl/plan/sizing.h"
#include "cli/ualctl/topology/fetch.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

struct Advice {
  Workload workload;
  uint64_t accelerator_bytes = 0;
  Sizing sizing;
  bool fits = false;
  bool free = false;
  std::vector<uint32_t> accelerators;
  std::string detail;
};

// 0 if it was not given.
absl::StatusOr<uint64_t> Bytes(const Arguments& arguments, const std::string& name, bool may_be_0) {
  if (!arguments.Given(name)) return 0;
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseBytes(name, arguments.Text(name)));
  if (bytes == 0 && !may_be_0) return BadArgument(name, arguments.Text(name), "give more than 0");
  return bytes;
}

absl::StatusOr<uint32_t> GroupSize(const Arguments& arguments, const std::string& name) {
  ASSIGN_OR_RETURN(const uint32_t size, arguments.Number(name, 1, /*lowest=*/1));
  if (size <= kMaxAccelerators) return size;
  return BadArgument(name, arguments.Text(name),
                     "a group must fit in one domain, which has at most 1024 accelerators");
}

absl::StatusOr<Workload> ReadWorkload(const Arguments& arguments) {
  if (!arguments.Given("--weights")) {
    return absl::InvalidArgumentError(
        "--weights is required; give the model's size, such as 1.4TB");
  }
  Workload workload;
  ASSIGN_OR_RETURN(workload.weights_bytes, Bytes(arguments, "--weights", false));
  ASSIGN_OR_RETURN(workload.kv_cache_bytes, Bytes(arguments, "--kv-cache", true));
  ASSIGN_OR_RETURN(workload.tensor_parallel, GroupSize(arguments, "--tp"));
  ASSIGN_OR_RETURN(workload.expert_parallel, GroupSize(arguments, "--ep"));
  return workload;
}

// What the caller may have: the domain, or a tenant's share of it.
struct Capacity {
  std::string owner;
  size_t size = 0;
  std::vector<uint32_t> free;
  std::string writes_held;
  // The model is split evenly, so the smallest accelerator decides.
  absl::StatusOr<uint64_t> smallest_memory;
};

absl::StatusOr<uint64_t> SmallestMemory(const Fabric& fabric) {
  if (fabric.accelerators.empty()) {
    return absl::FailedPreconditionError("no accelerator is known yet; see ualctl status --wait");
  }
  const auto smallest =
      std::ranges::min_element(fabric.accelerators, {}, &Fabric::Accelerator::memory_bytes);
  if (smallest->memory_bytes > 0) return smallest->memory_bytes;
  return absl::FailedPreconditionError(fmt::format(
      "accelerator {} does not report its memory; give it with --memory", smallest->id));
}

absl::StatusOr<Capacity> FetchCapacity(Client& client) {
  fabric::v1::Status status;
  RETURN_IF_ERROR(client.Call(fabric::v1::GetStatusRequest(), status));
  if (status.tenant().empty()) {
    ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(client, Depth::kParts));
    return Capacity{fabric.domain,
                    fabric.accelerators.size(),
                    {fabric.free.begin(), fabric.free.end()},
                    fabric.writes_held,
                    SmallestMemory(fabric)};
  }
  fabric::v1::GetTenantRequest request;
  request.set_name(status.tenant());
  fabric::v1::Tenant tenant;
  RETURN_IF_ERROR(client.Call(request, tenant));
  Capacity capacity{fmt::format("the quota of {}", tenant.name()),
                    tenant.max_accelerators(),
                    {tenant.free_accelerators().begin(), tenant.free_accelerators().end()},
                    "",
                    tenant.accelerator_memory_bytes()};
  if (tenant.accelerator_memory_bytes() == 0) {
    capacity.smallest_memory = absl::FailedPreconditionError(
        "no accelerator that you have, or could take now, tells its memory; give it with --memory");
  }
  return capacity;
}

absl::Status FindPlacement(Client& client, const Capacity& capacity, Advice& advice) {
  const uint64_t size = advice.sizing.size;
  const std::vector<uint32_t>& free = capacity.free;
  advice.fits = size <= capacity.size;
  if (!advice.fits) {
    advice.detail =
        fmt::format("{} has only {}", capacity.owner, Counted(capacity.size, "accelerator"));
  } else if (size > free.size()) {
    advice.detail = fmt::format("{} more must be freed; free: {}", size - free.size(),
                                free.empty() ? "none" : FormatIdList(free));
  } else if (auto chosen = FetchPlacement(client, static_cast<uint32_t>(size)); chosen.ok()) {
    advice.free = true;
    advice.accelerators = *std::move(chosen);
  } else if (absl::IsPermissionDenied(chosen.status())) {
    // A caller who may only read cannot ask for the manager's choice.
    advice.free = capacity.writes_held.empty();
    advice.detail =
        advice.free ? fmt::format("any {} of {}", size, FormatIdList(free)) : capacity.writes_held;
  } else if (ErrorReason(chosen.status()).empty()) {
    return chosen.status();
  } else {
    advice.detail = fmt::format("{}", chosen.status());
  }
  return absl::OkStatus();
}

Record AdviceRecord(const Advice& advice) {
  Record record;
  record["size"] = advice.sizing.size;
  record["fits"] = advice.fits;
  record["free"] = advice.free;
  record["accelerators"] = advice.accelerators;
  record["detail"] = advice.detail;
  record["weights_bytes"] = advice.workload.weights_bytes;
  record["kv_cache_bytes"] = advice.workload.kv_cache_bytes;
  record["memory_bytes"] = advice.accelerator_bytes;
  record["size_for_memory"] = advice.sizing.for_memory;
  record["tp"] = advice.workload.tensor_parallel;
  record["ep"] = advice.workload.expert_parallel;
  record["size_multiple"] = advice.sizing.multiple;
  return record;
}

std::vector<Row> Arithmetic(const Advice& advice) {
  const Workload& workload = advice.workload;
  const Sizing& sizing = advice.sizing;
  const std::string total = FormatBytes(workload.bytes());
  const std::string each = FormatBytes(advice.accelerator_bytes);
  // Rounded up, so that it never reads as fitting into fewer.
  const double ratio = std::ceil(100 * static_cast<double>(workload.bytes()) /
                                 static_cast<double>(advice.accelerator_bytes)) /
                       100;
  std::vector<Row> rows;
  const auto add = [&](const char* label, const std::string& text, Tone tone = Tone::kPlain) {
    rows.push_back({{label}, {text, tone}});
  };
  add("model", fmt::format("{} weights + {} KV cache = {}", FormatBytes(workload.weights_bytes),
                           FormatBytes(workload.kv_cache_bytes), total));
  add("memory", fmt::format("{} / {} each = {:g}, so at least {}", total, each, ratio,
                            Counted(sizing.for_memory, "accelerator")));
  add("groups", fmt::format("whole groups of {} (tensor) and {} (expert) take a multiple of {}",
                            workload.tensor_parallel, workload.expert_parallel, sizing.multiple));
  add("size", fmt::format("{}, each holding {} of its {}", Counted(sizing.size, "accelerator"),
                          FormatBytes(workload.bytes() / sizing.size), each));
  const std::string which = advice.accelerators.empty()
                                ? advice.detail
                                : "accelerators " + FormatIdList(advice.accelerators);
  add("free now", (advice.free ? "yes: " : "no: ") + which,
      advice.free ? Tone::kPlain : Tone::kWarning);
  if (advice.free) add("next", fmt::format("ualctl vpod create NAME --size {}", sizing.size));
  return rows;
}

Result PlanVpod(Context& context) {
  Advice advice;
  ASSIGN_OR_RETURN(advice.workload, ReadWorkload(context.arguments));
  ASSIGN_OR_RETURN(advice.accelerator_bytes, Bytes(context.arguments, "--memory", false));
  ASSIGN_OR_RETURN(const Capacity capacity, FetchCapacity(context.client));
  if (advice.accelerator_bytes == 0) {
    ASSIGN_OR_RETURN(advice.accelerator_bytes, capacity.smallest_memory);
  }
  advice.sizing = SizeVpod(advice.workload, advice.accelerator_bytes);
  RETURN_IF_ERROR(FindPlacement(context.client, capacity, advice));

  if (context.format == "json") {
    context.printer.PrintOutcome(AdviceRecord(advice), "");
  } else {
    context.out << LayOutFields(Arithmetic(advice), context.terminal);
  }
  if (advice.fits) return Exit::kDone;
  return absl::FailedPreconditionError(
      fmt::format("the model needs {} in one domain, and {}; shrink the model or its groups",
                  Counted(advice.sizing.size, "accelerator"), advice.detail));
}

std::vector<Command> PlanCommands() {
  return {{
      .words = "vpod plan",
      .help = "Size a vPod for a model, and see if one is free",
      .options = {{"--weights", "SIZE", "The model's weights, such as 1.4TB (required)"},
                  {"--kv-cache", "SIZE", "Its KV cache in all (default 0)"},
                  {"--tp", "N", "The size of a tensor-parallel group (default 1)"},
                  {"--ep", "N", "The size of an expert-parallel group (default 1)"},
                  {"--memory", "SIZE", "Usable on each accelerator (default: all of it)"}},
      .examples = {"vpod plan --weights 1.4TB --kv-cache 600GB --tp 8 --ep 32"},
      .run = PlanVpod,
  }};
}

const Family plan_family(PlanCommands);

}  // namespace
}  // namespace ualink::ctl

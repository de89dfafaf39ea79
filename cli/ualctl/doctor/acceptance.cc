// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/acceptance.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/time/clock.h"
#include "cli/ualctl/cabling/check.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/doctor/accept_scope.h"
#include "cli/ualctl/doctor/interruption.h"
#include "cli/ualctl/doctor/trial_vpod.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/probe/link_results.h"
#include "cli/ualctl/topology/fetch.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"
#include "common/domain/id_list.h"
#include "ualink/doctor/v1/doctor.pb.h"
#include "ualink/fabric/v1/fabric.pb.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
namespace probing = telemetry::v1;

constexpr absl::Duration kFirstAnswer = absl::Seconds(30);
constexpr absl::Duration kLongestStep = absl::Minutes(10);
constexpr absl::Duration kSettling = absl::Seconds(90);
constexpr uint32_t kAllReduceRounds = 3;

// The check that reports a kind of finding. Every other kind falls to the last.
std::string CheckFor(const std::string& kind) {
  if (kind == "profile_mismatch" || kind == "kept_out") return "profile";
  if (kind == "firmware_mismatch") return "firmware";
  const bool cabling =
      kind == "cables_swapped" || kind == "cable_moved" || kind == "station_on_one_tray";
  return cabling ? "cabling" : "faults";
}

template <typename Device>
std::string VersionsOf(const Device& device) {
  std::vector<std::string> parts;
  for (const auto& entry : device.versions()) parts.push_back(entry.first + " " + entry.second);
  std::ranges::sort(parts);
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Describe(const probing::Path& path) {
  if (path.result() == probing::PATH_RESULT_DOWN) {
    return fmt::format("link {} is not usable: {}", path.from_link(), path.detail());
  }
  return fmt::format("link {} through {}: {} of {} probes were lost", path.from_link(),
                     path.switch_(), path.sent() - path.answered(), path.sent());
}

void CountScope(const AcceptanceScope& scope, Check& check) {
  std::vector<std::string> names;
  for (const api::Part& part : scope.parts) names.push_back(part.name());
  check.summary = fmt::format("only {}: {}", FoldNames(names), Counted(scope.links.size(), "link"));
  const auto check_device = [&](const auto& device) {
    if (device.state() != api::DEVICE_STATE_READY)
      check.failures.push_back(fmt::format("{} is not ready: {}", device.name(), device.detail()));
  };
  std::ranges::for_each(scope.nodes, check_device);
  std::ranges::for_each(scope.switches, check_device);
  for (const api::Link& link : scope.links) {
    if (link.state() != api::LINK_STATE_UP)
      check.failures.push_back(fmt::format("link {} is not up: {}", link.name(), link.detail()));
  }
  if (scope.untestable_links.empty()) return;
  check.notes.push_back(fmt::format("not tested: {} whose other end is drained or down, such as {}",
                                    Counted(scope.untestable_links.size(), "link"),
                                    scope.untestable_links.front()));
}

// One run of the acceptance test.
class Acceptance {
 public:
  Acceptance(Client& client, const AcceptanceOptions& options, const AcceptanceProgress& progress)
      : whole_(client), client_(client), options_(options), progress_(progress), vpod_(client_) {}

  absl::StatusOr<AcceptanceReport> Run() {
    RETURN_IF_ERROR(Begin());
    Step("inventory", &Acceptance::CheckInventory);
    Step("profile", &Acceptance::CheckProfile);
    Step("firmware", &Acceptance::CheckFirmware);
    Step("cabling", &Acceptance::CheckCables);
    Step("paths", scope_ ? &Acceptance::CheckPathsInScope : &Acceptance::CheckPaths);
    // In a full rack, probes are all that a tray can be tested with.
    if (has_vpod_ || options_.trays.empty()) Step("all-reduce", &Acceptance::CheckAllReduce);
    if (options_.drain_trays) DrainEachTray();
    Step("faults", &Acceptance::CheckFaults);
    CleanUp();
    return report_;
  }

 private:
  template <typename Body>
  void Step(const std::string& name, Body body) {
    Check check{name};
    if (stopped_.ok()) stopped_ = CheckInterruption();
    if (stopped_.ok()) {
      progress_.starts(name);
      Allow(kLongestStep);
      const absl::Status status = std::invoke(body, this, check);
      if (absl::IsCancelled(status) || absl::IsDeadlineExceeded(status)) stopped_ = status;
      if (!status.ok() && !absl::IsCancelled(status)) {
        check.failures.emplace_back(status.message());
        if (check.summary.empty()) check.summary = "could not be finished";
      }
    }
    if (!stopped_.ok() && check.failures.empty()) {
      Skip(check, absl::IsCancelled(stopped_) ? "interrupted" : "out of time");
    }
    progress_.ends(report_.checks.emplace_back(std::move(check)));
  }

  void Allow(absl::Duration time) {
    client_ = client_.WithTimeout(std::min(time, absl::Ceil(whole_.TimeLeft(), absl::Seconds(1))));
  }

  static void Skip(Check& check, const std::string& why) {
    check.skipped = true;
    check.summary = why;
  }

  absl::Status Begin() {
    Allow(kFirstAnswer);
    RETURN_IF_ERROR(client_.Call(api::GetStatusRequest(), status_));
    RETURN_IF_ERROR(client_.Call(doctor::v1::DiagnoseRequest(), diagnosis_));
    report_ = {.domain = status_.domain(),
               .profile = status_.profile(),
               .manager_version = status_.version(),
               .started = absl::FormatTime("%FT%TZ", absl::Now(), absl::UTCTimeZone()),
               .simulated = status_.simulated()};
    RETURN_IF_ERROR(FetchScope());
    ASSIGN_OR_RETURN(found_leftovers_, vpod_.CleanUpLeftovers(options_.take_over));
    return absl::OkStatus();
  }

  absl::Status FetchScope() {
    if (options_.nodes.empty() && options_.trays.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(scope_, AcceptanceScope::Fetch(client_, options_.nodes, options_.trays));
    return absl::OkStatus();
  }

  bool Counts(const doctor::v1::Finding& finding) const {
    return !scope_ || scope_->Concerns(finding);
  }

  void AddFindings(Check& check) const {
    for (const doctor::v1::Finding& finding : diagnosis_.findings()) {
      if (CheckFor(finding.kind()) == check.name && Counts(finding))
        check.failures.push_back(finding.summary());
    }
  }

  absl::Status CheckInventory(Check& check) {
    if (found_leftovers_) check.notes.emplace_back("undid what an earlier run had left");
    api::GetStatusRequest request;
    request.mutable_max_wait()->set_seconds(1);
    const absl::Time deadline = absl::Now() + kSettling;
    do {
      RETURN_IF_ERROR(CheckInterruption());
      RETURN_IF_ERROR(client_.Call(request, status_));
    } while (!status_.settled() && status_.writes_held().empty() && absl::Now() < deadline);
    RETURN_IF_ERROR(FetchScope());
    if (scope_) {
      CountScope(*scope_, check);
    } else {
      CountRack(check);
    }
    if (options_.expect_accelerators > 0 &&
        options_.expect_accelerators != status_.accelerators().total()) {
      check.failures.push_back(
          fmt::format("{} accelerators were expected", options_.expect_accelerators));
    }
    return client_.Call(doctor::v1::DiagnoseRequest(), diagnosis_);
  }

  void CountRack(Check& check) const {
    std::vector<std::string> counts;
    for (const auto& [noun, count] : {std::pair("accelerators", status_.accelerators()),
                                      {"nodes", status_.nodes()},
                                      {"switches", status_.switches()},
                                      {"links", status_.links()}}) {
      counts.push_back(fmt::format("{} {}", count.total(), noun));
      if (count.total() > 0 && (count.up() == count.total() || !status_.drained().empty()))
        continue;
      check.failures.push_back(fmt::format("{} of {} {} are up", count.up(), count.total(), noun));
    }
    check.summary = fmt::format("{}", fmt::join(counts, ", "));
    for (const api::DeviceCondition& device : status_.pending()) {
      check.failures.push_back(fmt::format("{} is pending: {}", device.name(), device.detail()));
    }
    for (const api::DrainedPart& drain : status_.drains()) {
      const std::string& reason = drain.reason();
      check.notes.push_back(fmt::format("not tested: {}, which is drained{}", drain.part().name(),
                                        reason.empty() ? "" : " (" + reason + ")"));
    }
  }

  absl::Status CheckProfile(Check& check) {
    check.summary =
        fmt::format("{} nodes and {} switches are admitted as {}", status_.nodes().total(),
                    status_.switches().total(), status_.profile());
    AddFindings(check);
    return absl::OkStatus();
  }

  absl::Status CheckFirmware(Check& check) {
    api::ListNodesResponse nodes;
    api::ListSwitchesResponse switches;
    RETURN_IF_ERROR(client_.ListAll(api::ListNodesRequest(), nodes));
    RETURN_IF_ERROR(client_.ListAll(api::ListSwitchesRequest(), switches));
    std::map<std::string, std::vector<std::string>> by_versions;
    const auto add = [&](const auto& device) {
      const std::string versions = VersionsOf(device);
      report_.parts.push_back({device.name(), versions.empty() ? "unknown" : versions});
      by_versions[report_.parts.back().versions].push_back(device.name());
    };
    std::ranges::for_each(nodes.nodes(), add);
    std::ranges::for_each(switches.switches(), add);
    check.summary = fmt::format("versions of {} parts", report_.parts.size());
    for (const auto& [versions, names] : by_versions) {
      check.notes.push_back(fmt::format("{}: {}", FoldNames(names), versions));
    }
    AddFindings(check);
    return absl::OkStatus();
  }

  absl::Status CheckCables(Check& check) {
    if (!options_.plan) {
      check.summary = "against its own history and pattern; --plan FILE checks more";
      AddFindings(check);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(client_));
    ASSIGN_OR_RETURN(const CablingReport cabling, CheckCabling(*options_.plan, fabric));
    check.summary = fmt::format("{} of {} cables are as planned", cabling.Count(PortResult::kPass),
                                cabling.planned);
    std::set<PortName> ports;
    for (const api::Link& link : scope_ ? scope_->links : std::vector<api::Link>())
      ports.insert(PortName{link.node(), link.node_port()}.Key());
    const auto is_in_scope = [&](size_t port) {
      return ports.contains(cabling.ports[port].node.Key());
    };
    for (const CablingFinding& finding : cabling.findings) {
      if (!scope_ || std::ranges::any_of(finding.ports, is_in_scope))
        check.failures.push_back(finding.message);
    }
    // The plan decides where a cable belongs, but the doctor may still find the planned wiring
    // unsafe.
    for (const doctor::v1::Finding& finding : diagnosis_.findings()) {
      if (finding.kind() == "station_on_one_tray" && Counts(finding))
        check.failures.push_back(finding.summary());
    }
    return absl::OkStatus();
  }

  absl::Status ReportUntested(Check& check) {
    api::ListAcceleratorsResponse all;
    RETURN_IF_ERROR(client_.ListAll(api::ListAcceleratorsRequest(), all));
    std::map<std::string, std::vector<uint32_t>> by_reason;
    for (const api::Accelerator& accelerator : all.accelerators()) {
      if (std::ranges::binary_search(status_.free_accelerators(), accelerator.id())) continue;
      const std::string& vpod = accelerator.vpod();
      const char* idle = accelerator.fitness() == api::FITNESS_RESERVED ? "reserved for a tenant"
                                                                        : "not available";
      by_reason[vpod.empty() ? idle : "in vpod " + vpod].push_back(accelerator.id());
    }
    for (const auto& [reason, ids] : by_reason) {
      check.notes.push_back(fmt::format("skipped accelerators {}: {}", FormatIdList(ids), reason));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<probing::ProbeVpodResponse> Probe(const std::string& vpod) {
    probing::ProbeVpodRequest request;
    request.set_vpod(vpod);
    request.set_count(options_.probes);
    probing::ProbeVpodResponse response;
    RETURN_IF_ERROR(client_.Call(request, response));
    return response;
  }

  absl::Status CreateVpodForScope(Check& check) {
    RETURN_IF_ERROR(client_.Call(api::GetStatusRequest(), status_));
    std::vector<uint32_t> ids(status_.free_accelerators().begin(),
                              status_.free_accelerators().end());
    if (!scope_->nodes.empty()) {
      ASSIGN_OR_RETURN(ids, vpod_.CreateOnNodes(scope_->nodes));
      if (std::ssize(ids) == scope_->nodes[0].accelerators_size())
        check.notes.emplace_back(
            "no other node is free for it, so the all-reduce crosses no switch");
    } else if (ids.size() >= 2) {
      RETURN_IF_ERROR(vpod_.Create(ids, scope_->parts));
    }
    has_vpod_ = ids.size() >= 2;
    return absl::OkStatus();
  }

  // Probes cross drained links too, so a tray's links can be tried within the vPods that have them.
  absl::Status CheckPathsInScope(Check& check) {
    RETURN_IF_ERROR(CreateVpodForScope(check));
    api::ListVpodsResponse all;
    RETURN_IF_ERROR(client_.ListAll(api::ListVpodsRequest(), all));
    std::map<std::string, const api::Link*> untried;
    for (const api::Link& link : scope_->links) untried[link.name()] = &link;
    size_t failed = 0;
    for (const api::Vpod& vpod : all.vpods()) {
      const bool is_own = vpod.name() == TrialVpod::kName;
      if (vpod.accelerators_size() < 2 || (!is_own && options_.trays.empty())) continue;
      RETURN_IF_ERROR(CheckInterruption());
      const absl::StatusOr<probing::ProbeVpodResponse> response = Probe(vpod.name());
      // Another's vPod may be changing, or gone.
      if (!is_own && !ErrorReason(response.status()).empty()) continue;
      RETURN_IF_ERROR(response.status());
      const LinkResults results(*response);
      for (const api::Link& link : scope_->links) {
        if (!std::ranges::binary_search(vpod.accelerators(), link.accelerator())) continue;
        const auto [passed, failure, unanswered] = results.Of(link);
        if ((!passed && !failure && !unanswered) || untried.erase(link.name()) == 0) continue;
        failed += !passed;
        if (failure) check.failures.push_back(Describe(*failure));
        if (unanswered && std::ranges::count(check.failures, *unanswered) == 0)
          check.failures.push_back(*unanswered);
      }
    }
    const size_t tried = scope_->links.size() - untried.size();
    check.summary = fmt::format("{} of {} links pass, with {} probes a path", tried - failed, tried,
                                options_.probes);
    std::set<uint32_t> left_out;
    for (const auto& [name, link] : untried) left_out.insert(link->accelerator());
    if (!left_out.empty()) {
      check.notes.push_back(
          fmt::format("skipped accelerators {}: in no vpod that could be probed",
                      FormatIdList(std::vector(left_out.begin(), left_out.end()))));
    }
    if (tried == 0) Skip(check, "no link could be probed");
    return absl::OkStatus();
  }

  absl::Status CheckPaths(Check& check) {
    RETURN_IF_ERROR(client_.Call(api::GetStatusRequest(), status_));
    RETURN_IF_ERROR(ReportUntested(check));
    const std::vector<uint32_t> ids(status_.free_accelerators().begin(),
                                    status_.free_accelerators().end());
    if (ids.size() < 2) {
      Skip(check, "fewer than two accelerators are free");
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(vpod_.Create(ids));
    has_vpod_ = true;
    ASSIGN_OR_RETURN(const probing::ProbeVpodResponse response, Probe(TrialVpod::kName));
    check.summary =
        fmt::format("{} of {} links of accelerators {} pass, with {} probes a path",
                    response.links_passed(), response.links(), FormatIdList(ids), options_.probes);
    for (const probing::Path& path : response.failed()) {
      if (!path.drained()) check.failures.push_back(Describe(path));
    }
    check.failures.insert(check.failures.end(), response.unanswered().begin(),
                          response.unanswered().end());
    return absl::OkStatus();
  }

  absl::Status CheckAllReduce(Check& check) {
    if (!has_vpod_) {
      Skip(check, "the test has no vpod");
      return absl::OkStatus();
    }
    probing::CheckAllReduceRequest request;
    request.set_vpod(TrialVpod::kName);
    request.set_bytes(options_.bytes);
    request.set_rounds(kAllReduceRounds);
    probing::CheckAllReduceResponse response;
    // The previous all-reduce's windows may still be reported as open.
    RETURN_IF_ERROR(RepeatWhileBusy([&] { return client_.Call(request, response); }));
    check.summary = fmt::format("{} members, {} rounds of {} bytes", response.members(),
                                response.rounds(), response.bytes());
    if (response.has_elapsed()) {
      check.summary += fmt::format(" in {:.3f} s", Seconds(response.elapsed()));
    }
    if (response.simulated()) check.summary += ", by the simulated devices' tables";
    check.failures.assign(response.failures().begin(), response.failures().end());
    if (!response.passed() && check.failures.empty())
      check.failures.emplace_back("it did not pass");
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Bandwidth() {
    api::GetVpodRequest request;
    request.set_name(TrialVpod::kName);
    api::Vpod vpod;
    RETURN_IF_ERROR(client_.Call(request, vpod));
    return fmt::format("{}/{}", vpod.bandwidth().numerator(), vpod.bandwidth().denominator());
  }

  absl::Status WorkWithout(const std::string& tray, Check& check) {
    RETURN_IF_ERROR(vpod_.Drain(tray));
    RETURN_IF_ERROR(CheckInterruption());
    ASSIGN_OR_RETURN(const std::string bandwidth, Bandwidth());
    RETURN_IF_ERROR(CheckAllReduce(check));
    check.summary = fmt::format("at {} bandwidth: {}", bandwidth, check.summary);
    return absl::OkStatus();
  }

  absl::Status CheckDrain(const api::Tray& tray, Check& check) {
    ASSIGN_OR_RETURN(const std::string before, Bandwidth());
    absl::Status status = WorkWithout(tray.name(), check);
    if (absl::IsAlreadyExists(status)) {
      Skip(check, std::string(status.message()));
      return absl::OkStatus();
    }
    status.Update(vpod_.Undrain());
    RETURN_IF_ERROR(status);
    ASSIGN_OR_RETURN(const std::string after, Bandwidth());
    if (after != before) {
      check.failures.push_back(fmt::format("bandwidth came back to {}, not {}", after, before));
    }
    return absl::OkStatus();
  }

  absl::Status PlanDrains(api::ListTraysResponse& trays, Check& check) {
    ASSIGN_OR_RETURN(const std::vector<std::string> tenants, vpod_.Tenants());
    RETURN_IF_ERROR(client_.Call(doctor::v1::DiagnoseRequest(), diagnosis_));
    const bool flaps = std::ranges::any_of(
        diagnosis_.findings(), [](const auto& finding) { return finding.kind() == "flapping"; });
    if (flaps) {
      Skip(check, "a link flaps, and an undrain would end its hold-down");
    } else if (std::ranges::any_of(status_.findings(), &api::Finding::out_of_use)) {
      Skip(check, "a faulty link is out of use, and an undrain would put it back");
    } else if (!tenants.empty()) {
      Skip(check, "a drain would cost bandwidth in vpod " + FoldNames(tenants));
    } else if (!has_vpod_) {
      Skip(check, "the test has no vpod");
    } else {
      RETURN_IF_ERROR(client_.ListAll(api::ListTraysRequest(), trays));
      check.summary = fmt::format("{} trays, and no other vpod is in use", trays.trays_size());
    }
    return absl::OkStatus();
  }

  void DrainEachTray() {
    api::ListTraysResponse trays;
    Step("drains", [&](Acceptance*, Check& check) { return PlanDrains(trays, check); });
    for (const api::Tray& tray : trays.trays()) {
      Step("drain " + tray.name(),
           [&](Acceptance*, Check& check) { return CheckDrain(tray, check); });
    }
  }

  // Last, and before the vPod goes, so that the doctor has seen the test's own traffic.
  absl::Status CheckFaults(Check& check) {
    RETURN_IF_ERROR(client_.Call(doctor::v1::DiagnoseRequest(), diagnosis_));
    check.summary = fmt::format("the doctor examined {} links", diagnosis_.links());
    AddFindings(check);
    return absl::OkStatus();
  }

  void CleanUp() {
    Check check{"clean-up", "nothing of the test is left"};
    progress_.starts(check.name);
    if (const absl::Status status = vpod_.Remove(); !status.ok()) {
      check.summary = fmt::format("vpod {} and a drain may be left; the next run undoes them",
                                  TrialVpod::kName);
      check.failures.emplace_back(status.message());
    }
    progress_.ends(report_.checks.emplace_back(std::move(check)));
  }

  Client& whole_;
  Client client_;  // With the time of one step.
  const AcceptanceOptions& options_;
  const AcceptanceProgress& progress_;
  TrialVpod vpod_;
  std::optional<AcceptanceScope> scope_;  // Nothing for the whole rack.
  bool has_vpod_ = false;
  bool found_leftovers_ = false;
  absl::Status stopped_;  // Why the remaining checks are skipped.
  api::Status status_;
  doctor::v1::DiagnoseResponse diagnosis_;
  AcceptanceReport report_;
};

}  // namespace

absl::StatusOr<AcceptanceReport> RunAcceptance(Client& client, const AcceptanceOptions& options,
                                               const AcceptanceProgress& progress) {
  return Acceptance(client, options, progress).Run();
}

}  // namespace ualink::ctl

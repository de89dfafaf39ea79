// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/trial_vpod.h"

#include <unistd.h>

#include <csignal>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "cli/ualctl/doctor/interruption.h"
#include "cli/ualctl/doctor/local.h"
#include "common/base/address.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
using Conditions = google::protobuf::RepeatedPtrField<api::DeviceCondition>;

constexpr char kHostLabel[] = "accept/host";
constexpr char kProcessLabel[] = "accept/pid";
constexpr char kDrainLabel[] = "accept/drained";
// For the devices to confirm one change.
constexpr absl::Duration kConfirmTimeout = absl::Minutes(2);

std::string Label(const api::Vpod& vpod, const std::string& key) {
  return vpod.labels().count(key) > 0 ? vpod.labels().at(key) : "";
}

bool IsOurs(const api::Vpod& vpod) {
  return vpod.tenant().empty() && Label(vpod, kHostLabel) == HostName() &&
         Label(vpod, kProcessLabel) == std::to_string(getpid());
}

// Whether the run that made this vPod may be alive. One on another machine cannot be checked.
bool MayBeRunning(const api::Vpod& vpod) {
  pid_t process = 0;
  if (Label(vpod, kHostLabel) != HostName() ||
      !absl::SimpleAtoi(Label(vpod, kProcessLabel), &process) || process <= 0) {
    return true;
  }
  return process != getpid() && (kill(process, 0) == 0 || errno == EPERM);
}

// The client sends it again if the manager restarts.
template <typename Response, typename Request>
absl::Status Change(Client& client, Request request) {
  std::random_device random;
  request.mutable_options()->set_request_id(fmt::format("accept-{:08x}{:08x}", random(), random()));
  Response response;
  return client.Call(request, response);
}

absl::Status Unconfirmed(std::string_view what, const Conditions& pending) {
  const std::string who =
      pending.empty() ? "" : fmt::format(": {}: {}", pending[0].name(), pending[0].detail());
  return absl::FailedPreconditionError(
      fmt::format("the devices did not confirm {} in time{}", what, who));
}

// Repeats a call that waits for a second, until `done` or the timeout.
template <typename Request, typename Response, typename Done>
absl::StatusOr<bool> Await(Client& client, Request request, Response& response, Done done) {
  request.mutable_max_wait()->set_seconds(1);
  const absl::Time deadline = absl::Now() + kConfirmTimeout / 2;
  do {
    RETURN_IF_ERROR(client.Call(request, response));
    if (done()) return true;
  } while (absl::Now() < deadline);
  return false;
}

template <typename Request>
Request AboutTray(const std::string& tray) {
  Request request;
  request.mutable_part()->set_kind(api::PART_KIND_TRAY);
  request.mutable_part()->set_name(tray);
  return request;
}

template <typename Request>
Request AboutVpod() {
  Request request;
  request.set_name(TrialVpod::kName);
  return request;
}

absl::Status AwaitTray(Client& client, const std::string& tray) {
  api::WaitDrainResponse response;
  ASSIGN_OR_RETURN(const bool done, Await(client, AboutTray<api::WaitDrainRequest>(tray), response,
                                          [&] { return response.pending().empty(); }));
  return done ? absl::OkStatus() : Unconfirmed("the change to " + tray, response.pending());
}

// A drain that is somebody else's must never become the test's to undo.
absl::Status CheckInUse(Client& client, const std::string& name) {
  api::GetTrayRequest request;
  request.set_name(name);
  api::Tray tray;
  RETURN_IF_ERROR(client.Call(request, tray));
  return tray.drained() ? absl::AlreadyExistsError("somebody has drained it, and it stays so")
                        : absl::OkStatus();
}

absl::Status RecordDrain(Client& client, const std::string& tray) {
  auto request = AboutVpod<api::UpdateVpodRequest>();
  if (tray.empty()) {
    request.add_remove_labels(kDrainLabel);
  } else {
    (*request.mutable_labels())[kDrainLabel] = tray;
  }
  return Change<api::UpdateVpodResponse>(client, request);
}

}  // namespace

absl::Status RepeatWhileBusy(const std::function<absl::Status()>& call) {
  const absl::Time deadline = absl::Now() + kConfirmTimeout / 4;
  while (true) {
    absl::Status status = call();
    if (ErrorReason(status) != "ERROR_REASON_VPOD_BUSY" || absl::Now() > deadline) return status;
    absl::SleepFor(absl::Milliseconds(200));
  }
}

absl::Status TrialVpod::Undo(const api::Vpod& vpod) {
  Client client = client_.WithTimeout(kConfirmTimeout);
  if (const std::string tray = Label(vpod, kDrainLabel); !tray.empty()) {
    RETURN_IF_ERROR(Change<api::UndrainResponse>(client, AboutTray<api::UndrainRequest>(tray)));
  }
  // Never by force: a window that stays open is not the all-reduce's, which close within seconds.
  const auto remove = [&] {
    return Change<api::DeleteVpodResponse>(client, AboutVpod<api::DeleteVpodRequest>());
  };
  RETURN_IF_ERROR(RepeatWhileBusy(remove));
  api::WaitVpodResponse response;
  ASSIGN_OR_RETURN(const bool gone, Await(client, AboutVpod<api::WaitVpodRequest>(), response,
                                          [&] { return !response.has_vpod(); }));
  return gone ? absl::OkStatus() : Unconfirmed("the deletion", response.vpod().pending());
}

absl::StatusOr<bool> TrialVpod::CleanUpLeftovers(bool take_over) {
  api::Vpod vpod;
  const absl::Status found = client_.Call(AboutVpod<api::GetVpodRequest>(), vpod);
  if (absl::IsNotFound(found)) return false;
  RETURN_IF_ERROR(found);
  // A tenant may write any label.
  if (Label(vpod, kProcessLabel).empty() || !vpod.tenant().empty()) {
    return absl::FailedPreconditionError(fmt::format(
        "vpod \"{}\" was not made by this test, which needs that name; delete it first", kName));
  }
  if (MayBeRunning(vpod) && !take_over) {
    return absl::FailedPreconditionError(fmt::format(
        "another acceptance test may be running, as process {} on {}; wait for it, or if it has "
        "ended, repeat with --take-over",
        Label(vpod, kProcessLabel), Label(vpod, kHostLabel)));
  }
  RETURN_IF_ERROR(Undo(vpod));
  return true;
}

absl::Status TrialVpod::Create(const std::vector<uint32_t>& accelerators,
                               const std::vector<api::Part>& tested) {
  auto request = AboutVpod<api::CreateVpodRequest>();
  request.mutable_tests()->Add(tested.begin(), tested.end());
  request.mutable_accelerators()->Add(accelerators.begin(), accelerators.end());
  (*request.mutable_labels())[kHostLabel] = HostName();
  (*request.mutable_labels())[kProcessLabel] = std::to_string(getpid());
  may_exist_ = true;
  RETURN_IF_ERROR(Change<api::CreateVpodResponse>(client_, request));
  api::WaitVpodResponse response;
  const auto ready = [&] { return response.vpod().state() == api::VPOD_STATE_READY; };
  RETURN_IF_ERROR(Await(client_, AboutVpod<api::WaitVpodRequest>(), response, [&] {
                    return ready() || !CheckInterruption().ok();
                  }).status());
  RETURN_IF_ERROR(CheckInterruption());
  return ready() ? absl::OkStatus() : Unconfirmed("the test's vpod", response.vpod().pending());
}

absl::StatusOr<std::vector<uint32_t>> TrialVpod::CreateOnNodes(
    const std::vector<api::Node>& nodes) {
  std::vector<api::Part> tested;
  std::vector<uint32_t> own;
  for (const api::Node& node : nodes) {
    tested.emplace_back().set_kind(api::PART_KIND_NODE);
    tested.back().set_name(node.name());
    own.insert(own.end(), node.accelerators().begin(), node.accelerators().end());
  }
  api::ListNodesResponse others;
  if (nodes.size() == 1) RETURN_IF_ERROR(client_.ListAll(api::ListNodesRequest(), others));
  for (const api::Node& other : others.nodes()) {
    const bool is_sound =
        other.links().up() >= nodes[0].links().up() &&
        (other.fitness() == api::FITNESS_FIT || other.fitness() == api::FITNESS_RESERVED);
    if (!is_sound || other.name() == nodes[0].name()) continue;
    std::vector<uint32_t> members = own;
    members.insert(members.end(), other.accelerators().begin(), other.accelerators().end());
    // The manager knows best whether it is free, and whether the two may be in one vPod.
    const absl::Status created = Create(members, tested);
    if (created.ok()) return members;
    if (ErrorReason(created).empty()) return created;
  }
  RETURN_IF_ERROR(Create(own, tested));
  return own;
}

absl::StatusOr<std::vector<std::string>> TrialVpod::Tenants(std::string* etag) {
  api::ListVpodsResponse page;
  std::vector<std::string> names;
  RETURN_IF_ERROR(client_.ForEachPage(api::ListVpodsRequest(), page, [&] {
    if (etag != nullptr && etag->empty()) *etag = page.etag();
    for (const api::Vpod& vpod : page.vpods()) {
      if (vpod.name() != kName && !vpod.accelerators().empty()) names.push_back(vpod.name());
    }
  }));
  return names;
}

absl::Status TrialVpod::Drain(const std::string& tray) {
  // The label can record only one drained tray.
  RETURN_IF_ERROR(Undrain());
  RETURN_IF_ERROR(CheckInUse(client_, tray));
  RETURN_IF_ERROR(RecordDrain(client_, tray));
  bool may_be_stored = false;
  const absl::Status status = [&]() -> absl::Status {
    // With the etag, no tenant and no other drain can arrive between the check and the change.
    auto request = AboutTray<api::DrainRequest>(tray);
    ASSIGN_OR_RETURN(const auto tenants, Tenants(request.mutable_options()->add_etags()));
    if (!tenants.empty()) {
      return absl::FailedPreconditionError(fmt::format(
          "vpod {} has come into use; repeat when the rack is idle", Quoted(tenants[0])));
    }
    RETURN_IF_ERROR(CheckInUse(client_, tray));
    absl::Status sent = Change<api::DrainResponse>(client_, request);
    may_be_stored = ErrorReason(sent).empty();
    return sent;
  }();
  if (may_be_stored) {
    drained_ = tray;
  } else {
    RETURN_IF_ERROR(RecordDrain(client_, ""));
  }
  RETURN_IF_ERROR(status);
  return AwaitTray(client_, tray);
}

absl::Status TrialVpod::Undrain() {
  if (drained_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Change<api::UndrainResponse>(client_, AboutTray<api::UndrainRequest>(drained_)));
  RETURN_IF_ERROR(RecordDrain(client_, ""));
  return AwaitTray(client_, std::exchange(drained_, ""));
}

absl::Status TrialVpod::Remove() {
  if (!may_exist_) return absl::OkStatus();
  api::Vpod vpod;
  const absl::Status found =
      client_.WithTimeout(kConfirmTimeout / 4).Call(AboutVpod<api::GetVpodRequest>(), vpod);
  if (absl::IsNotFound(found)) return absl::OkStatus();
  RETURN_IF_ERROR(found);
  return IsOurs(vpod) ? Undo(vpod) : absl::OkStatus();
}

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/ha/leader_services.h"

#include <algorithm>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "daemon/manager/api/errors.h"
#include "daemon/manager/ha/leader_controller.h"
#include "daemon/manager/ha/leader_session.h"
#include "ualink/election/v1/election.grpc.pb.h"

namespace ualink {
namespace {

namespace pb = election::v1;
using Context = grpc::ServerContext;

bool AcceptsStale(const Context& context) {
  return context.client_metadata().count(rpc::kAcceptStaleKey) > 0;
}

void MarkIfStale(Context& context, const absl::Status& stale_reason) {
  if (!stale_reason.ok())
    context.AddTrailingMetadata(rpc::kStaleKey, Printable(ToStd(stale_reason.message())));
}

// Adds the refusal's metadata, and gives as much of it as the caller may know. Tenants and nodes
// get only what they need to find the leader, and a node has no use for the API's addresses.
absl::Status RefusalForCaller(LeaderController& controller, const absl::Status& refusal,
                              Context& context) {
  AddReason(context, refusal);
  const tls::Role role = rpc::CurrentCaller().role();
  const std::optional<Reason> reason = ReasonOf(refusal);
  const ElectionState now = controller.election().state();
  std::string leader;
  if (reason == Reason::kNotLeader && now.leadership == LeadershipId::kNone && now.leader() &&
      role != tls::Role::kNode) {
    leader = Printable(fmt::format("{}", fmt::join(now.leader()->addresses, ",")));
    context.AddTrailingMetadata(rpc::kLeaderKey, leader);
  }
  if (!reason || role == tls::Role::kAdmin || role == tls::Role::kViewer) return refusal;
  if (reason == Reason::kNoQuorum) {
    return Refuse(*reason, "this manager cannot tell who leads; traffic goes on; try again later");
  }
  return Refuse(*reason, "this manager is a standby" +
                             (leader.empty() ? "" : "; the leader is at " + leader));
}

enum class Stale { kNever, kIfAccepted };

// A service that runs each call on the current LeaderSession, and refuses it if there is none.
NamedService LeaderOnly(LeaderController& controller, const std::string& name, Stale stale) {
  const auto acquire = [&controller, name, stale](
                           Context& context,
                           rpc::CallKind kind) -> absl::StatusOr<std::shared_ptr<grpc::Service>> {
    const absl::StatusOr<LeaderController::ServiceHandle> handle =
        controller.Acquire({.accepts_stale = stale == Stale::kIfAccepted &&
                                             kind == rpc::CallKind::kRead && AcceptsStale(context),
                            .may_finish = kind == rpc::CallKind::kChange,
                            .cancel = [&context] { context.TryCancel(); }});
    if (!handle.ok()) return RefusalForCaller(controller, handle.status(), context);
    MarkIfStale(context, handle->stale_reason);
    return std::shared_ptr<grpc::Service>(handle->session, &handle->session->service(name));
  };
  return {.name = name, .acquire = acquire};
}

class ElectionService final : public pb::Election::Service {
 public:
  explicit ElectionService(LeaderController& controller) : controller_(controller) {}

  grpc::Status WatchLead(Context* context, const pb::WatchLeadRequest*,
                         grpc::ServerWriter<pb::Lead>* writer) override {
    std::optional<Term> sent_term;
    for (bool must_send = true; !context->IsCancelled();) {
      if (must_send) {
        sent_term = controller_.Leading();
        pb::Lead lead;
        lead.set_leads(sent_term.has_value());
        lead.set_term(sent_term.value_or(Term()).value());
        lead.set_elected(controller_.election().shared());
        if (!writer->Write(lead)) break;
      }
      const absl::StatusOr<bool> changed =
          controller_.Await([&] { return controller_.Leading() != sent_term; });
      if (!changed.ok()) break;
      must_send = *changed;
    }
    return {grpc::StatusCode::UNAVAILABLE, "the watch has ended"};
  }

 private:
  LeaderController& controller_;
};

std::string IdOf(const Candidate& candidate) {
  return fmt::format("{:016x}", static_cast<int64_t>(candidate.id));
}

absl::StatusOr<Candidate> FindSuccessor(const ElectionState& now, const std::string& to) {
  std::vector<Candidate> named;
  std::ranges::copy_if(now.candidates, std::back_inserter(named), [&](const Candidate& one) {
    return one.name == to || IdOf(one) == to || std::ranges::count(one.addresses, to) > 0;
  });
  if (named.size() == 1) return named[0];
  if (named.empty()) {
    return Refuse(Reason::kNotFound,
                  fmt::format("manager {}: not found; see `ualctl manager list`", Quoted(to)));
  }
  return Refuse(Reason::kInvalidRequest,
                fmt::format("{} managers answer to {}; give an ID from `ualctl manager list`",
                            named.size(), Quoted(to)));
}

class ManagersService final : public pb::Managers::Service {
 public:
  explicit ManagersService(LeaderController& controller) : controller_(controller) {}

  grpc::Status ListManagers(Context* context, const pb::ListManagersRequest*,
                            pb::ListManagersResponse* out) override {
    const ElectionState now = controller_.election().state();
    if (!now.error.ok() && (!AcceptsStale(*context) || now.candidates.empty())) {
      return Fail(*context, Refuse(Reason::kNoQuorum, ToStd(now.error.message())));
    }
    MarkIfStale(*context, now.error);
    for (const Candidate& one : now.candidates) *out->add_managers() = Describe(one, now);
    return grpc::Status::OK;
  }

  grpc::Status Handover(Context* context, const pb::HandoverRequest* request,
                        pb::Manager* out) override {
    return Reply(*context, HandOver(*context, request->to()), *out);
  }

 private:
  pb::Manager Describe(const Candidate& candidate, const ElectionState& now) const {
    pb::Manager out;
    out.set_name(Printable(candidate.name));
    out.set_role(candidate.leads ? pb::ROLE_LEADER : pb::ROLE_STANDBY);
    // Without etcd, only the session knows the term.
    if (candidate.leads) out.set_term(controller_.Leading().value_or(now.term).value());
    for (const std::string& address : candidate.addresses) out.add_addresses(Printable(address));
    out.set_version(Printable(candidate.version));
    out.set_id(IdOf(candidate));
    return out;
  }

  absl::StatusOr<pb::Manager> HandOver(Context& context, const std::string& to) {
    Election& election = controller_.election();
    const ElectionState before = election.state();
    if (!before.error.ok()) return Refuse(Reason::kNoQuorum, ToStd(before.error.message()));
    ASSIGN_OR_RETURN(const Candidate successor, FindSuccessor(before, to));
    if (successor.leads) return Describe(successor, before);

    const std::string caller = rpc::CurrentCaller().Describe();
    LogEntry(Severity::kInfo, messages::kHandoverAsked,
             fmt::format("{} asks that {} take the lead", caller, successor.name),
             {{"CALLER", caller}});
    RETURN_IF_ERROR(election.AskForHandover(successor.id));
    ElectionState now;
    const auto is_over = [&] {
      now = election.state();
      const bool successor_is_gone =
          std::ranges::count(now.candidates, successor.id, &Candidate::id) == 0;
      return now.leader() && !now.handing_over && (now.term > before.term || successor_is_gone);
    };
    for (bool over = false; !over;) {
      if (context.IsCancelled()) return absl::CancelledError();
      ASSIGN_OR_RETURN(over, controller_.Await(is_over));
    }
    if (now.leader()->id == successor.id) return Describe(*now.leader(), now);
    return absl::AbortedError(
        Printable(fmt::format("{} has not taken the lead, and {} has it; see the journal of {}",
                              successor.name, now.leader()->name, successor.name)));
  }

  LeaderController& controller_;
};

template <typename Names>
std::vector<NamedService> WithElection(LeaderController& controller, const Names& leader_only,
                                       Stale stale) {
  std::vector<NamedService> services;
  for (const char* name : leader_only) services.push_back(LeaderOnly(controller, name, stale));
  services.push_back(
      {std::make_shared<ElectionService>(controller), pb::Election::service_full_name()});
  return services;
}

}  // namespace

std::vector<NamedService> ServicesForApi(LeaderController& controller) {
  std::vector<NamedService> services =
      WithElection(controller, LeaderSession::kApiServices, Stale::kIfAccepted);
  services.push_back(
      {std::make_shared<ManagersService>(controller), pb::Managers::service_full_name()});
  return services;
}

std::vector<NamedService> ServicesForNodes(LeaderController& controller) {
  return WithElection(controller, LeaderSession::kNodeServices, Stale::kNever);
}

}  // namespace ualink

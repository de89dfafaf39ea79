// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/rack.h"

#include <grpcpp/channel.h>
#include <grpcpp/support/channel_arguments.h>

#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "common/domain/node_name.h"
#include "common/net/rpc/channel.h"
#include "common/net/rpc/metadata.h"
#include "common/net/tls/credentials.h"

namespace ualink::dra {
namespace {

constexpr std::chrono::seconds kCallTimeout{10};
// Each new watch is answered at once, which shows that the manager is alive, and has it read again.
constexpr std::chrono::seconds kRenewWatchAfter{10};
constexpr std::chrono::milliseconds kRedialPause{250};

rpc::ManagerList::Dial DialWith(std::shared_ptr<tls::Credentials> credentials) {
  return [credentials](const Address& address) {
    grpc::ChannelArguments arguments = rpc::DedicatedConnectionArguments();
    arguments.SetMaxReceiveMessageSize(64 << 20);  // a page of vPods with all their labels
    return rpc::OpenChannel(address, tls::Role::kManager, arguments,
                            address.is_unix() ? nullptr : credentials, kCallTimeout);
  };
}

std::string ErrorReasonOf(const grpc::ClientContext& context) {
  const auto& trailer = context.GetServerTrailingMetadata();
  const auto found = trailer.find(rpc::kReasonKey);
  return found == trailer.end() ? "" : std::string(found->second.begin(), found->second.end());
}

}  // namespace

Rack::Rack(RackConfig config, std::function<bool()> leads, const Wakeup& changed)
    : config_(std::move(config)),
      leads_(std::move(leads)),
      changed_(changed),
      contact_(NoAnswer("it is being dialled")),
      managers_(config_.managers, DialWith(config_.credentials)),
      connection_(contact_),
      watcher_([this](const std::stop_token& stop) {
        do {
          SetConnection(NoAnswer(ToStd(WatchLeader(stop).message())));
        } while (Pause(kRedialPause, stop));
      }) {}

absl::Status Rack::NoAnswer(std::string_view cause) const {
  return absl::UnavailableError(
      fmt::format("no answer from the manager of rack {}: {}", config_.name, cause));
}

void Rack::SetConnection(absl::StatusOr<std::shared_ptr<Stub>> connection) {
  const std::lock_guard lock(mutex_);
  connection_ = std::move(connection);
  stale_ = true;
  changed_.Signal();
}

// Gives why it ended.
absl::Status Rack::WatchLeader(const std::stop_token& stop) {
  const rpc::ManagerList::Choice choice = managers_.Choose();
  ASSIGN_OR_RETURN(const auto channel, managers_.Connect(choice));
  const std::shared_ptr<Stub> stub = fabric::Fabric::NewStub(channel);
  while (true) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kRenewWatchAfter);
    const auto cancel = [&] { context.TryCancel(); };
    const std::stop_callback on_stop(stop, cancel);
    const std::stop_callback on_new_leader(choice.superseded, cancel);
    const auto stream = stub->Watch(&context, {});
    bool answered = false;
    for (fabric::WatchResponse events; stream->Read(&events); answered = true) SetConnection(stub);
    const grpc::Status end = stream->Finish();
    if (!answered || end.error_code() != grpc::DEADLINE_EXCEEDED) {
      return absl::UnavailableError(rpc::CauseOf(channel, end));
    }
  }
}

template <typename Request, typename Response>
absl::StatusOr<Response> Rack::Call(Method<Request, Response> method, const Request& request) {
  RETURN_IF_ERROR(contact_);
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<Stub> stub, absl::StatusOr(connection_));
  lock.unlock();
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  Response response;
  const grpc::Status end = ((*stub).*method)(&context, request, &response);
  if (end.ok()) return response;
  const std::string reason = ErrorReasonOf(context);
  if (reason.empty() || end.error_code() == grpc::UNAVAILABLE) {
    return contact_ = NoAnswer(end.error_message());
  }
  if (reason == fabric::ErrorReason_Name(fabric::ERROR_REASON_SPLITS_NODE)) {
    return Refuse(Reason::kSplitsNode, end.error_message());
  }
  return absl::FailedPreconditionError(end.error_message());
}

template <typename Request, typename Response, typename Each>
absl::Status Rack::ForEachPage(Method<Request, Response> method, Each each) {
  Request request;
  do {
    ASSIGN_OR_RETURN(const Response page, Call(method, request));
    each(page);
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::Status Rack::Read() {
  decltype(nodes_) nodes;
  decltype(accelerators_) accelerators;
  decltype(vpods_) vpods;
  RETURN_IF_ERROR(ForEachPage(&Stub::ListNodes, [&](const auto& page) {
    for (const auto& node : page.nodes())
      nodes[NodeSlot(static_cast<uint16_t>(node.slot()))] = node;
  }));
  RETURN_IF_ERROR(ForEachPage(&Stub::ListAccelerators, [&](const auto& page) {
    for (const auto& accelerator : page.accelerators())
      accelerators[accelerator.id()] = accelerator;
  }));
  RETURN_IF_ERROR(ForEachPage(&Stub::ListVpods, [&](const auto& page) {
    for (const auto& vpod : page.vpods()) vpods[vpod.name()] = vpod;
  }));
  if (!nodes.empty() && nodes.begin()->second.fitness() == fabric::FITNESS_UNSPECIFIED) {
    return absl::FailedPreconditionError("it does not say which nodes are fit; upgrade ualfmd");
  }
  nodes_ = std::move(nodes);
  accelerators_ = std::move(accelerators);
  vpods_ = std::move(vpods);
  ++reads_;
  return absl::OkStatus();
}

void Rack::Refresh() {
  if (!stale_.exchange(false)) return;
  const bool was_silent = !std::exchange(contact_, absl::OkStatus()).ok();
  const absl::Status status = Read();
  contact_ = absl::IsFailedPrecondition(status) ? NoAnswer(ToStd(status.message())) : status;
  // Each of several managers fails in its own words, and one line is enough.
  if (!was_silent || reads_ == 0 || contact_.ok()) log_.Note(contact_);
  if (was_silent && contact_.ok()) LogInfo("the manager of rack {} answers", name());
}

const fabric::Node* Rack::FindNode(const std::string& name_in_kubernetes) const {
  if (!name_in_kubernetes.starts_with(config_.node_prefix)) return nullptr;
  const absl::StatusOr<NodeSlot> slot = FindNodeNamed(
      nodes_, [](const fabric::Node& node) -> const std::string& { return node.name(); },
      std::string_view(name_in_kubernetes).substr(config_.node_prefix.size()));
  return slot.ok() ? &nodes_.at(*slot) : nullptr;
}

const fabric::Accelerator* Rack::FindAccelerator(uint32_t id) const {
  const auto found = accelerators_.find(id);
  return found == accelerators_.end() ? nullptr : &found->second;
}

const fabric::Vpod* Rack::FindVpod(const std::string& name) const {
  const auto found = vpods_.find(name);
  return found == vpods_.end() ? nullptr : &found->second;
}

absl::StatusOr<fabric::Vpod> Rack::DryRun(fabric::CreateVpodRequest request) {
  request.mutable_options()->set_validate_only(true);
  ASSIGN_OR_RETURN(const auto response, Call(&Stub::CreateVpod, request));
  return response.vpod();
}

template <typename Request, typename Response>
absl::Status Rack::Change(Method<Request, Response> method, const Request& request) {
  if (!leads_()) return absl::UnavailableError("this replica of the controller no longer leads");
  ASSIGN_OR_RETURN(const Response response, Call(method, request));
  vpods_[response.vpod().name()] = response.vpod();
  stale_ = true;
  changed_.Signal();
  return absl::OkStatus();
}

absl::Status Rack::Create(const fabric::CreateVpodRequest& request) {
  return Change(&Stub::CreateVpod, request);
}

absl::Status Rack::Add(const fabric::Vpod& vpod, const std::vector<uint32_t>& ids) {
  fabric::AddMembersRequest request;
  request.set_name(vpod.name());
  request.mutable_options()->add_etags(vpod.etag());
  request.mutable_accelerators()->Add(ids.begin(), ids.end());
  return Change(&Stub::AddMembers, request);
}

absl::Status Rack::Remove(const fabric::Vpod& vpod, const std::vector<uint32_t>& ids) {
  fabric::RemoveMembersRequest request;
  request.set_name(vpod.name());
  request.mutable_options()->add_etags(vpod.etag());
  request.mutable_accelerators()->Add(ids.begin(), ids.end());
  request.set_force(true);
  return Change(&Stub::RemoveMembers, request);
}

absl::Status Rack::Delete(const fabric::Vpod& vpod) {
  fabric::DeleteVpodRequest request;
  request.set_name(vpod.name());
  request.set_etag(vpod.etag());
  request.set_force(true);
  return Change(&Stub::DeleteVpod, request);
}

bool IsFit(const fabric::Accelerator& accelerator) {
  return accelerator.fitness() == fabric::FITNESS_FIT ||
         accelerator.fitness() == fabric::FITNESS_RESERVED;
}

}  // namespace ualink::dra

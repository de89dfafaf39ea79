// SPDX-License-Identifier: Apache-2.0
// The public gRPC service ualink.fabric.v1.Fabric. To add an RPC:
//  1. Declare it in proto/ualink/fabric/v1/fabric.proto.
//  2. Say who may call it in common/net/rpc/rules.cc.
//  3. If it reads, add an overload of Query to queries.h and queries.cc, and a UALINK_QUERY below.
//     If it changes, add an overload of RequestOf to change_requests.h, and a UALINK_CHANGE below.
#include "daemon/manager/api/fabric_service.h"

#include <algorithm>

#include "common/base/text.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/manager/api/changes.h"
#include "daemon/manager/api/errors.h"
#include "daemon/manager/api/events.h"
#include "daemon/manager/api/queries.h"
#include "daemon/manager/core/manager.h"
#include "ualink/fabric/v1/fabric.grpc.pb.h"

namespace ualink {
namespace {

using Context = grpc::ServerContext;

constexpr int64_t kLongestWaitSeconds = 86'400;
// How soon a wait notices that its caller has gone.
constexpr std::chrono::milliseconds kCancelCheckPeriod{500};

// Refuses enum values from a newer client, which as filters would silently match nothing.
absl::Status RejectUnknownEnums(const google::protobuf::Message& request) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  request.GetReflection()->ListFields(request, &fields);
  for (const auto* field : fields) {
    if (!field->enum_type() || field->is_repeated()) continue;
    const int value = request.GetReflection()->GetEnumValue(request, field);
    if (field->enum_type()->FindValueByNumber(value)) continue;
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("{} {} is unknown; give a value of {}", field->name(), value,
                              field->enum_type()->name()));
  }
  return absl::OkStatus();
}

// Calls `read` with as much of the snapshot as the caller may see. A caller's readers take turns,
// so that however many calls it has, it keeps one processor busy at most.
template <typename Read>
auto ReadAsCaller(const Snapshot& snapshot, Read read) {
  const rpc::Caller& caller = rpc::CurrentCaller();
  const std::lock_guard lock(caller.quota->reading);
  return caller.role() == tls::Role::kTenant ? read(TenantView(snapshot, caller.tenant()))
                                             : read(snapshot);
}

class FabricService final : public api::Fabric::Service {
 public:
  explicit FabricService(Manager& manager) : manager_(manager) {}

#define UALINK_QUERY(Name, Response)                                                         \
  grpc::Status Name(Context* context, const api::Name##Request* request, api::Response* out) \
      override {                                                                             \
    return RunQuery(*context, *request, *out);                                               \
  }
  UALINK_QUERY(ListAccelerators, ListAcceleratorsResponse)
  UALINK_QUERY(ListStations, ListStationsResponse)
  UALINK_QUERY(ListLinks, ListLinksResponse)
  UALINK_QUERY(ListSwitches, ListSwitchesResponse)
  UALINK_QUERY(ListTrays, ListTraysResponse)
  UALINK_QUERY(ListNodes, ListNodesResponse)
  UALINK_QUERY(ListVpods, ListVpodsResponse)
  UALINK_QUERY(ListDrains, ListDrainsResponse)
  UALINK_QUERY(GetAccelerator, Accelerator)
  UALINK_QUERY(GetStation, Station)
  UALINK_QUERY(GetLink, Link)
  UALINK_QUERY(GetSwitch, Switch)
  UALINK_QUERY(GetTray, Tray)
  UALINK_QUERY(GetNode, Node)
  UALINK_QUERY(GetVpod, Vpod)
  UALINK_QUERY(ListTenants, ListTenantsResponse)
  UALINK_QUERY(GetTenant, Tenant)
#undef UALINK_QUERY

#define UALINK_CHANGE(Name)                                                                        \
  grpc::Status Name(Context* context, const api::Name##Request* request, api::Name##Response* out) \
      override {                                                                                   \
    return Change(*context, *request, *out);                                                       \
  }
  UALINK_CHANGE(CreateVpod)
  UALINK_CHANGE(DeleteVpod)
  UALINK_CHANGE(AddMembers)
  UALINK_CHANGE(RemoveMembers)
  UALINK_CHANGE(MoveMembers)
  UALINK_CHANGE(UpdateVpod)
  UALINK_CHANGE(RotateKey)
  UALINK_CHANGE(ApplyLayout)
  UALINK_CHANGE(Drain)
  UALINK_CHANGE(Undrain)
  UALINK_CHANGE(Forget)
  UALINK_CHANGE(ReclaimNode)
  UALINK_CHANGE(AssumeLinks)
  UALINK_CHANGE(Restore)
  UALINK_CHANGE(Adopt)
  UALINK_CHANGE(Reset)
#undef UALINK_CHANGE

  grpc::Status GetStatus(Context* context, const api::GetStatusRequest* request,
                         api::Status* out) override {
    return Wait(*context, request->max_wait(), [&](const Snapshot& snapshot) {
      *out = DescribeStatus(snapshot, *request);
      return out->settled();
    });
  }

  grpc::Status WaitVpod(Context* context, const api::WaitVpodRequest* request,
                        api::WaitVpodResponse* out) override {
    return Wait(*context, request->max_wait(), [&](const Snapshot& snapshot) {
      out->Clear();
      const auto found = snapshot.vpods.find(request->name());
      if (found == snapshot.vpods.end()) return true;
      api::Vpod vpod = DescribeVpod(snapshot.fabric.id, *found->second);
      if (!request->uid().empty() && request->uid() != vpod.uid()) return true;
      *out->mutable_vpod() = std::move(vpod);
      return found->second->state == VpodState::kReady &&
             (!request->for_key() || found->second->key_pending.empty());
    });
  }

  grpc::Status WaitDrain(Context* context, const api::WaitDrainRequest* request,
                         api::WaitDrainResponse* out) override {
    const absl::StatusOr<PartName> name = FromApi(request->part());
    const absl::StatusOr<PartId> part =
        name.ok() ? FindPart(*manager_.Read(), *name) : name.status();
    if (!part.ok()) return Fail(*context, part.status());
    return Wait(*context, request->max_wait(), [&](const Snapshot& snapshot) {
      out->Clear();
      SetConditions(*out->mutable_pending(), PendingOn(snapshot, *part));
      return out->pending().empty();
    });
  }

  grpc::Status Backup(Context* context, const api::BackupRequest* request,
                      api::BackupResponse* out) override {
    return Reply(*context, MakeBackup(manager_, *request), *out);
  }

  grpc::Status ListEvents(Context* context, const api::ListEventsRequest* request,
                          api::ListEventsResponse* out) override {
    if (const absl::Status known = RejectUnknownEnums(*request); !known.ok())
      return Fail(*context, known);
    const rpc::Caller& caller = rpc::CurrentCaller();
    const std::lock_guard lock(caller.quota->reading);
    return Reply(*context,
                 ualink::ListEvents(*manager_.Read(), manager_.store(), *request, caller.tenant()),
                 *out);
  }

  grpc::Status Watch(Context* context, const api::WatchRequest* request,
                     grpc::ServerWriter<api::WatchResponse>* writer) override {
    const rpc::Caller& caller = rpc::CurrentCaller();
    api::WatchRequest cursor = *request;
    for (bool first = true; !context->IsCancelled(); first = false) {
      const uint64_t before = cursor.since();
      std::shared_ptr<const Snapshot> snapshot = manager_.Read();
      std::unique_lock turn(caller.quota->reading, std::defer_lock);
      if (caller.role() == tls::Role::kTenant) turn.lock();
      const absl::StatusOr<api::WatchResponse> response =
          ReadEvents(*snapshot, manager_.store(), cursor, caller.tenant());
      turn = {};
      if (LostQuorum(*snapshot)) return FailNoQuorum(*context, *snapshot);
      if (!response.ok()) return Fail(*context, response.status());
      if (!first && cursor.since() == before) {
        manager_.ReadNext(*snapshot, Manager::Clock::now() + kCancelCheckPeriod);
        continue;
      }
      // The write may block for ever, and must not keep a snapshot alive.
      snapshot.reset();
      if (!writer->Write(*response)) break;
    }
    return {grpc::StatusCode::UNAVAILABLE, "the watch has ended; resume it from its last revision"};
  }

 private:
  // Waits and watches end when etcd's quorum is lost, so that the client can find the next leader.
  // A failing local disk does not end them: there is no other manager to try.
  bool LostQuorum(const Snapshot& snapshot) const {
    return manager_.elected() && !snapshot.storage_error.empty();
  }
  static grpc::Status FailNoQuorum(Context& context, const Snapshot& snapshot) {
    return Fail(context, Refuse(Reason::kNoQuorum, snapshot.storage_error));
  }

  template <typename Request, typename Response>
  grpc::Status RunQuery(Context& context, const Request& request, Response& out) {
    if (const absl::Status known = RejectUnknownEnums(request); !known.ok())
      return Fail(context, known);
    const rpc::Caller& caller = rpc::CurrentCaller();
    if constexpr (requires { Query(Snapshot(), request, caller.tenant()); }) {
      const std::lock_guard lock(caller.quota->reading);
      return Reply(context, Query(*manager_.Read(), request, caller.tenant()), out);
    } else {
      const auto query = [&](const Snapshot& snapshot) { return Query(snapshot, request); };
      return Reply(context, ReadAsCaller(*manager_.Read(), query), out);
    }
  }

  // Shows `done` each new snapshot until it is satisfied, or time is up.
  grpc::Status Wait(Context& context, const google::protobuf::Duration& max_wait,
                    const std::function<bool(const Snapshot&)>& done) {
    if (max_wait.seconds() < 0 || max_wait.nanos() < 0) {
      return Fail(context, Refuse(Reason::kInvalidRequest, "max_wait is negative; give 0 or more"));
    }
    const auto deadline = Manager::Clock::now() +
                          std::chrono::seconds(std::min(max_wait.seconds(), kLongestWaitSeconds)) +
                          std::chrono::nanoseconds(max_wait.nanos());
    std::shared_ptr<const Snapshot> snapshot = manager_.Read();
    bool satisfied = ReadAsCaller(*snapshot, std::cref(done));
    while (!satisfied && Manager::Clock::now() < deadline && !context.IsCancelled()) {
      const auto until = std::min(deadline, Manager::Clock::now() + kCancelCheckPeriod);
      if (auto next = manager_.ReadNext(*snapshot, until)) {
        snapshot = std::move(next);
        if (LostQuorum(*snapshot)) return FailNoQuorum(context, *snapshot);
        satisfied = ReadAsCaller(*snapshot, std::cref(done));
      }
    }
    return grpc::Status::OK;
  }

  template <typename Request, typename Response>
  grpc::Status Change(Context& context, const Request& request, Response& out) {
    const rpc::Caller& caller = rpc::CurrentCaller();
    // One change per caller at a time, so that no caller can queue many ahead of a device's report.
    const std::lock_guard lock(caller.quota->changing);
    return Reply(context,
                 MakeChange<Response>(manager_, caller.Describe(), caller.tenant(), request), out);
  }

  Manager& manager_;
};

}  // namespace

NamedService FabricApi(Manager& manager) {
  return {std::make_shared<FabricService>(manager), api::Fabric::service_full_name()};
}

}  // namespace ualink

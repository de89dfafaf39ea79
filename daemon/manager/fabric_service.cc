// SPDX-License-Identifier: Apache-2.0
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "daemon/manager/api_queries.h"
#include "daemon/manager/manager.h"
#include "daemon/manager/server.h"
#include "ualink/fabric/v1/fabric.grpc.pb.h"

namespace ualink {
namespace {

using Context = grpc::ServerContext;

constexpr int64_t kLongestWaitSeconds = 86'400;
// How soon a wait notices that its caller has gone.
constexpr std::chrono::milliseconds kCancelCheckPeriod{500};

grpc::Status Fail(Context& context, const absl::Status& status) {
  if (const std::optional<Reason> reason = ReasonOf(status)) {
    context.AddTrailingMetadata("ualink-error-reason", api::ErrorReason_Name(ToApi(*reason)));
  }
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// The same bytes for the same change, however the caller ordered its labels.
template <typename Request>
std::string Fingerprint(Request request) {
  request.clear_options();
  std::string bytes = request.GetTypeName();
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    request.SerializeToCodedStream(&coded);
  }
  return bytes;
}

// A filter value from a later release would otherwise match nothing, without a word.
absl::Status CheckEnums(const google::protobuf::Message& request) {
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

class FabricService final : public api::Fabric::Service {
 public:
  explicit FabricService(Manager& manager) : manager_(manager) {}

#define UALINK_QUERY(Name, Response)                                                         \
  grpc::Status Name(Context* context, const api::Name##Request* request, api::Response* out) \
      override {                                                                             \
    return Answer(*context, *request, *out);                                                 \
  }
  UALINK_QUERY(ListAccelerators, ListAcceleratorsResponse)
  UALINK_QUERY(ListStations, ListStationsResponse)
  UALINK_QUERY(ListLinks, ListLinksResponse)
  UALINK_QUERY(ListSwitches, ListSwitchesResponse)
  UALINK_QUERY(ListTrays, ListTraysResponse)
  UALINK_QUERY(ListNodes, ListNodesResponse)
  UALINK_QUERY(ListVpods, ListVpodsResponse)
  UALINK_QUERY(GetAccelerator, Accelerator)
  UALINK_QUERY(GetStation, Station)
  UALINK_QUERY(GetLink, Link)
  UALINK_QUERY(GetSwitch, Switch)
  UALINK_QUERY(GetTray, Tray)
  UALINK_QUERY(GetNode, Node)
  UALINK_QUERY(GetVpod, Vpod)
#undef UALINK_QUERY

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
      return found->second->state == VpodState::kReady;
    });
  }

  grpc::Status CreateVpod(Context* context, const api::CreateVpodRequest* request,
                          api::CreateVpodResponse* out) override {
    api::CreateVpodRequest canonical = *request;
    auto& ids = *canonical.mutable_accelerators();
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    const grpc::Status status =
        Change(*context, canonical, *out->mutable_vpod(),
               ualink::CreateVpod{request->name(),
                                  {ids.begin(), ids.end()},
                                  request->size(),
                                  {request->labels().begin(), request->labels().end()}});
    if (request->options().validate_only()) {
      out->mutable_vpod()->clear_uid();
      out->mutable_vpod()->clear_etag();
    }
    return status;
  }

  grpc::Status DeleteVpod(Context* context, const api::DeleteVpodRequest* request,
                          api::DeleteVpodResponse* out) override {
    return Change(*context, *request, *out->mutable_vpod(),
                  ualink::DeleteVpod{request->name(), request->etag(), request->force()});
  }

 private:
  template <typename Request, typename Response>
  grpc::Status Answer(Context& context, const Request& request, Response& out) {
    if (const absl::Status known = CheckEnums(request); !known.ok()) return Fail(context, known);
    absl::StatusOr<Response> response = Query(*manager_.Read(), request);
    if (!response.ok()) return Fail(context, response.status());
    out = *std::move(response);
    return grpc::Status::OK;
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
    bool satisfied = done(*snapshot);
    while (!satisfied && Manager::Clock::now() < deadline && !context.IsCancelled()) {
      const auto until = std::min(deadline, Manager::Clock::now() + kCancelCheckPeriod);
      if (auto next = manager_.ReadNext(*snapshot, until)) {
        snapshot = std::move(next);
        satisfied = done(*snapshot);
      }
    }
    return grpc::Status::OK;
  }

  template <typename Request, typename What>
  grpc::Status Change(Context& context, const Request& request, api::Vpod& out, What what) {
    const absl::StatusOr<std::string> answer = manager_.Change({
        .change = std::move(what),
        .validate_only = request.options().validate_only(),
        .request_id = request.options().request_id(),
        .fingerprint = Fingerprint(request),
        .answer =
            [](FabricId fabric, const VpodView& view) {
              return DescribeVpod(fabric, view).SerializeAsString();
            },
    });
    if (!answer.ok()) return Fail(context, answer.status());
    out.ParseFromString(*answer);
    return grpc::Status::OK;
  }

  Manager& manager_;
};

}  // namespace

NamedService FabricApi(Manager& manager) {
  return {std::make_shared<FabricService>(manager), api::Fabric::service_full_name()};
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/pki/service.h"

#include "daemon/manager/api/errors.h"
#include "ualink/pki/v1/pki.grpc.pb.h"

namespace ualink {
namespace {

class PkiService final : public pki::v1::Pki::Service {
 public:
  PkiService(Manager& manager, RevocationKeeper& keeper) : manager_(manager), keeper_(keeper) {}

  grpc::Status PublishRevocations(grpc::ServerContext* context,
                                  const pki::v1::PublishRevocationsRequest* request,
                                  pki::v1::PublishRevocationsResponse* out) override {
    const absl::StatusOr<size_t> revoked =
        keeper_.Publish(request->lists(), {rpc::CurrentCaller().Describe()});
    if (!revoked.ok()) return Fail(*context, revoked.status());
    out->set_domain(manager_.Read()->fabric.domain);
    out->set_revoked_certificates(static_cast<uint32_t>(*revoked));
    return grpc::Status::OK;
  }

 private:
  Manager& manager_;
  RevocationKeeper& keeper_;
};

}  // namespace

NamedService PkiApi(Manager& manager, RevocationKeeper& keeper) {
  return {std::make_shared<PkiService>(manager, keeper), pki::v1::Pki::service_full_name()};
}

}  // namespace ualink

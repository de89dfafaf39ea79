// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/pki/switch_updater.h"

#include <grpcpp/channel.h>
#include <grpcpp/support/channel_arguments.h>

#include "common/base/log.h"
#include "common/base/pause.h"
#include "common/net/rpc/channel.h"
#include "ualink/pki/v1/pki.grpc.pb.h"

namespace ualink {
namespace {

constexpr std::chrono::seconds kPutTimeout{20};
constexpr std::chrono::seconds kPutAgainAfter{10};

// Says whether to try again.
bool PutRevocations(const std::string& name, const Address& address, const std::string& lists,
                    bool is_first_try, const std::stop_token& stop) {
  const auto channel =
      rpc::OpenChannel(address, tls::Role::kSwitch, rpc::DedicatedConnectionArguments());
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kPutTimeout);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  pki::v1::PutRevocationsRequest request;
  request.set_lists(lists);
  pki::v1::PutRevocationsResponse response;
  const grpc::Status end =
      pki::v1::SwitchPki::NewStub(channel)->PutRevocations(&context, request, &response);
  if (end.ok() || stop.stop_requested()) return false;
  // A vendor's server may ask for a login before it looks for the service.
  if (end.error_code() == grpc::UNIMPLEMENTED || end.error_code() == grpc::UNAUTHENTICATED) {
    LogWarning("switch {} takes no revocation list from the manager; give it the CA's ca.crl",
               name);
    return false;
  }
  if (is_first_try) {
    LogWarning("switch {} has not got the revocation lists: {}; trying again", name,
               Quoted(rpc::CauseOf(channel, end)));
  }
  return true;
}

void Deliver(const std::stop_token& stop, const std::string& name, const Address& address,
             const std::shared_ptr<const std::string>& lists) {
  bool again = PutRevocations(name, address, *lists, /*is_first_try=*/true, stop);
  while (again && Pause(kPutAgainAfter, stop)) {
    again = PutRevocations(name, address, *lists, /*is_first_try=*/false, stop);
  }
}

}  // namespace

void SwitchUpdater::Update(const Snapshot& snapshot, const std::string& lists) {
  if (lists.empty() || snapshot.fabric.simulated || snapshot.observe_only) return;
  if (lists != *lists_) {
    lists_ = std::make_shared<const std::string>(lists);
    deliveries_.clear();
  }
  auto earlier = std::exchange(deliveries_, {});
  for (const auto& [position, view] : snapshot.switches) {
    const absl::StatusOr<Address> address = ParseAddress(view->address);
    if (!view->answers || !address.ok() || address->is_unix()) continue;
    if (!deliveries_.insert(earlier.extract(view->address)).inserted) {
      deliveries_[view->address] = std::jthread(Deliver, view->name, *address, lists_);
    }
  }
}

}  // namespace ualink

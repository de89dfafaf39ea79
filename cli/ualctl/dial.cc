// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/dial.h"

#include <grpcpp/support/channel_arguments.h>

#include <mutex>

#include "common/base/status_macros.h"
#include "common/net/rpc/channel.h"
#include "common/net/tls/credentials.h"

namespace ualink::ctl {
namespace {

// A page of vPods, each with all the labels that it may have, is about 25 MB.
constexpr int kLargestResponse = 64 << 20;
// It must outlast the longest timeout, or a frozen manager, whose socket still accepts, would be
// reported as an absent one.
constexpr std::chrono::hours kHandshakeTimeout{25};

std::mutex mutex;
std::optional<tls::Files> tls_files;
// Cached, since OpenSSL takes longer to load them than to do a handshake.
std::shared_ptr<tls::Credentials> loaded;

}  // namespace

void UseTransport(tls::Transport transport) {
  const std::lock_guard lock(mutex);
  tls_files = std::move(transport.tls);
  loaded.reset();
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial(const Address& server) {
  std::shared_ptr<tls::Credentials> credentials;
  if (const std::lock_guard lock(mutex); tls_files && !server.is_unix()) {
    if (!loaded) {
      ASSIGN_OR_RETURN(loaded, tls::Credentials::Load(*tls_files, /*logs=*/false));
    }
    loaded->Current();  // takes in a renewed certificate
    RETURN_IF_ERROR(loaded->CheckOwn());
    credentials = loaded;
  }
  grpc::ChannelArguments arguments = rpc::DedicatedConnectionArguments();
  arguments.SetMaxReceiveMessageSize(kLargestResponse);
  // Despite its name this bounds the handshake.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                   static_cast<int>(kHandshakeTimeout / std::chrono::milliseconds(1)));
  return rpc::OpenChannel(server, tls::Role::kManager, arguments, credentials, kHandshakeTimeout);
}

}  // namespace ualink::ctl

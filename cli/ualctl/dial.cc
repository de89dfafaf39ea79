// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/dial.h"

#include <grpcpp/support/channel_arguments.h>

#include <map>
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

// Racks that share a certificate share its credentials, since OpenSSL takes longer to load them
// than to do a handshake.
absl::StatusOr<std::shared_ptr<tls::Credentials>> CredentialsFor(const tls::Files& files) {
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<tls::Credentials> loaded;
  };
  static std::mutex mutex;
  static std::map<std::vector<std::string>, Entry> cache;
  std::unique_lock lock(mutex);
  Entry& entry = cache[{files.ca, files.certificate, files.key, files.crl}];
  lock.unlock();

  const std::lock_guard entry_lock(entry.mutex);
  if (!entry.loaded) {
    ASSIGN_OR_RETURN(entry.loaded, tls::Credentials::Load(files, /*logs=*/false));
  }
  entry.loaded->Current();  // takes in a renewed certificate
  RETURN_IF_ERROR(entry.loaded->CheckOwn());
  return entry.loaded;
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial(const tls::Transport& transport,
                                                    const Address& server) {
  std::shared_ptr<tls::Credentials> credentials;
  if (transport.tls && !server.is_unix()) {
    ASSIGN_OR_RETURN(credentials, CredentialsFor(*transport.tls));
  }
  grpc::ChannelArguments arguments = rpc::DedicatedConnectionArguments();
  arguments.SetMaxReceiveMessageSize(kLargestResponse);
  // Despite its name this bounds the handshake.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                   static_cast<int>(kHandshakeTimeout / std::chrono::milliseconds(1)));
  return rpc::OpenChannel(server, tls::Role::kManager, arguments, credentials, kHandshakeTimeout);
}

}  // namespace ualink::ctl

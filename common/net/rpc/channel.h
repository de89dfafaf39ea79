// SPDX-License-Identifier: Apache-2.0
#pragma once

// Opens gRPC channels, with or without TLS, and explains their failures.

#include <chrono>
#include <memory>

#include "absl/status/status.h"
#include "common/base/address.h"
#include "common/net/tls/transport.h"

namespace grpc {
class Channel;
class ChannelArguments;
class Status;
}  // namespace grpc

namespace ualink::rpc {

// Sets the certificate that this process presents to every server over TCP. Without one, it dials
// in plain text. Call this before any thread starts.
void SetClientCredentials(std::shared_ptr<tls::Credentials> credentials);

// Arguments that give a channel its own socket, so that it inherits neither another channel's dead
// connection nor gRPC's back-off.
grpc::ChannelArguments DedicatedConnectionArguments();

// Does not block. With TLS the channel is one connection, to a server whose certificate has that
// role: once that is lost, open another.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& address, tls::Role server,
                                           const grpc::ChannelArguments& arguments);
// The same with these credentials, which may be null, and this long to connect.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& address, tls::Role server,
                                           const grpc::ChannelArguments& arguments,
                                           std::shared_ptr<tls::Credentials> credentials,
                                           std::chrono::seconds timeout);

// Why a call on such a channel ended with `end`, if more is known than gRPC says; otherwise OK.
// UNAUTHENTICATED means that to dial again will not help.
absl::Status ConnectionError(const std::shared_ptr<grpc::Channel>& channel,
                             const grpc::Status& end);
// The message of ConnectionError, or else gRPC's own without its chain of internal causes.
std::string CauseOf(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end);
// `end`, with the message of ConnectionError if there is one.
grpc::Status WithConnectionError(const std::shared_ptr<grpc::Channel>& channel,
                                 const grpc::Status& end);

}  // namespace ualink::rpc

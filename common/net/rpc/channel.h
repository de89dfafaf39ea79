// SPDX-License-Identifier: Apache-2.0
#pragma once

// How every client dials.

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

// What this process shows to every server that it dials over TCP. Without any, it dials in plain
// text. Call this before any thread starts.
void DialWith(std::shared_ptr<tls::Credentials> credentials);

// For a socket of the channel's own, which inherits neither a dead connection nor gRPC's back-off.
grpc::ChannelArguments OwnConnection();

// Does not block. With TLS the channel is one connection, to a server whose certificate has that
// role: once that is lost, open another.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& address, tls::Role server,
                                           const grpc::ChannelArguments& arguments);
// The same with these credentials, which may be null, and this long to connect.
std::shared_ptr<grpc::Channel> OpenChannel(const Address& address, tls::Role server,
                                           const grpc::ChannelArguments& arguments,
                                           std::shared_ptr<tls::Credentials> credentials,
                                           std::chrono::seconds patience);

// Why a call on such a channel ended with `end`, if more is known than gRPC says; otherwise OK.
// UNAUTHENTICATED means that to dial again will not help.
absl::Status TroubleOf(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end);
// That, or else gRPC's own message without its words about its own workings.
std::string CauseOf(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end);
// `end`, with the trouble for its message.
grpc::Status Explained(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end);

}  // namespace ualink::rpc

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "common/base/address.h"
#include "common/net/tls/transport.h"

namespace grpc {
class Channel;
}

namespace ualink::ctl {

// For every client of this process. The files are read at the first dial, and again once they have
// changed, so a command that calls no manager needs none.
void UseTransport(tls::Transport transport);

absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial(const Address& server);

}  // namespace ualink::ctl

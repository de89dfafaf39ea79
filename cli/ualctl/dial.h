// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "common/base/address.h"
#include "common/net/tls/transport.h"

namespace grpc {
class Channel;
}

namespace ualink::ctl {

// The files of TLS are read at the first dial that needs them, and again once they have changed, so
// a command that calls no manager needs none.
absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial(const tls::Transport& transport,
                                                    const Address& server);

}  // namespace ualink::ctl

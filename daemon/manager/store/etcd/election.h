// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

#include "common/net/tls/transport.h"
#include "daemon/manager/store/election.h"
#include "daemon/manager/store/etcd/url.h"

namespace ualink::etcd {

// The election of a domain's managers in an etcd. It dials nothing until it is joined. A leader
// that etcd does not hear from for the time of `lease` loses the lead.
std::unique_ptr<Election> OpenElection(const Url& url, const std::string& domain,
                                       std::shared_ptr<tls::Credentials> credentials,
                                       std::chrono::seconds lease);

}  // namespace ualink::etcd

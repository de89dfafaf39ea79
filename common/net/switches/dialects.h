// SPDX-License-Identifier: Apache-2.0
//
// Chooses the dialect of a switch. dialects.cc is the only file that knows every implementation:
// add a new one there, and its name for the key "dialect" to gnmi/access.h and gnmi/access.cc.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/net/switches/gnmi/access.h"
#include "common/net/switches/gnmi/dialect.h"

namespace ualink::switches {

// Makes the connection's calls carry the login of `access`, if it has one.
absl::Status LogIn(Connection& connection, const Access& access);
// The dialect that `access` names, or else the one that `capabilities` points to.
std::unique_ptr<Dialect> ChooseDialect(Connection& connection, const Access& access,
                                       const gnmi::CapabilityResponse& capabilities);

// Both of those. A switch whose dialect is named need not have the Capabilities call.
absl::StatusOr<std::unique_ptr<Dialect>> NegotiateDialect(Connection& connection,
                                                          const Access& access);

}  // namespace ualink::switches

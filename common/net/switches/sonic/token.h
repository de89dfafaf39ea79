// SPDX-License-Identifier: Apache-2.0
//
// Login with a JSON Web Token from SONiC's own authentication service.
#pragma once

#include <string>

#include "common/net/switches/gnmi/connection.h"

namespace ualink::sonic {

// Gets a token with the password, and a new one when half of that token's lifetime is over.
switches::Connection::Login TokenLogin(switches::Connection& connection, std::string user,
                                       std::string password);

}  // namespace ualink::sonic

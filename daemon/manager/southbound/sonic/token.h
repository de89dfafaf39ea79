// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "daemon/manager/southbound/gnmi/connection.h"

namespace ualink::sonic {

// Trades the password for a token, and again when half of that token's life is over.
switches::Connection::Login TokenLogin(switches::Connection& connection, std::string user,
                                       std::string password);

}  // namespace ualink::sonic

// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/dialects.h"

#include "common/base/status_macros.h"
#include "common/net/switches/openconfig/dialect.h"
#include "common/net/switches/sonic/dialect.h"
#include "common/net/switches/sonic/token.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::switches {

absl::Status LogIn(Connection& connection, const Access& access) {
  if (access.user.empty()) return absl::OkStatus();
  // Read for each connection, so that a new password needs no restart.
  ASSIGN_OR_RETURN(const std::string password, ReadPassword(access.password_file));
  if (access.login == Access::Login::kToken) {
    connection.UseLogin(sonic::TokenLogin(connection, access.user, password));
  } else {
    connection.UseLogin(
        [credentials = CallCredentials{access.user, "password", password}] { return credentials; });
  }
  return absl::OkStatus();
}

std::unique_ptr<Dialect> ChooseDialect(Connection& connection, const Access& access,
                                       const gnmi::CapabilityResponse& capabilities) {
  const bool is_sonic =
      access.dialect ? access.dialect == Access::Dialect::kSonic : sonic::Recognize(capabilities);
  return is_sonic ? sonic::MakeDialect(connection)
                  : openconfig::MakeDialect(connection, capabilities, access.highest_vlan);
}

absl::StatusOr<std::unique_ptr<Dialect>> NegotiateDialect(Connection& connection,
                                                          const Access& access) {
  RETURN_IF_ERROR(LogIn(connection, access));
  gnmi::CapabilityResponse capabilities;
  if (const absl::Status status = connection.Capabilities(capabilities);
      !absl::IsUnimplemented(status)) {
    RETURN_IF_ERROR(status);
  } else if (!access.dialect) {
    return absl::UnimplementedError(
        "it has no Capabilities call; give its entry under \"switches\" a dialect");
  }
  return ChooseDialect(connection, access, capabilities);
}

}  // namespace ualink::switches

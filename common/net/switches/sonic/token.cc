// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/token.h"

#include <algorithm>
#include <mutex>

#include "common/base/text.h"
#include "sonic/sonic_jwt.pb.h"

namespace ualink::sonic {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr char kAuthenticate[] = "/gnoi.sonic_jwt.SonicJwtService/Authenticate";
constexpr size_t kMaxTokenBytes = 4096;
constexpr int64_t kLongestLifeSeconds = 86'400;

// Replaces the switch's error message, which might contain the password.
absl::Status Explain(const absl::Status& status) {
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
      absl::IsCancelled(status)) {
    return status;
  }
  return absl::UnauthenticatedError(absl::IsUnimplemented(status)
                                        ? "it gives out no tokens, since its user_auth is not jwt"
                                        : "it refuses the user or the password");
}

class TokenCache {
 public:
  TokenCache(switches::Connection& connection, std::string user, std::string password)
      : connection_(connection) {
    request_.set_username(std::move(user));
    request_.set_password(std::move(password));
  }

  absl::StatusOr<switches::CallCredentials> Current() {
    const std::lock_guard lock(mutex_);
    const SteadyClock::time_point now = SteadyClock::now();
    if (now < renew_at_) return credentials_;

    const absl::StatusOr<std::string> bytes =
        connection_.CallWithoutLogin(kAuthenticate, request_.SerializeAsString());
    if (!bytes.ok()) return Explain(bytes.status());
    jwt::Response response;
    const bool parsed = response.ParseFromString(*bytes);
    const std::string& token = response.token().access_token();
    if (!parsed || token.empty() || token.size() > kMaxTokenBytes || token != Printable(token)) {
      return absl::UnauthenticatedError("it gave an ill-formed token");
    }
    const int64_t life = std::clamp<int64_t>(response.token().expires_in(), 1, kLongestLifeSeconds);
    renew_at_ = now + std::chrono::milliseconds(500 * life);
    return credentials_ = {.secret_name = "access_token", .secret = token};
  }

 private:
  switches::Connection& connection_;
  jwt::Request request_;
  std::mutex mutex_;
  switches::CallCredentials credentials_;
  SteadyClock::time_point renew_at_ = SteadyClock::time_point::min();
};

}  // namespace

switches::Connection::Login TokenLogin(switches::Connection& connection, std::string user,
                                       std::string password) {
  return [tokens = std::make_shared<TokenCache>(connection, std::move(user), std::move(password))] {
    return tokens->Current();
  };
}

}  // namespace ualink::sonic

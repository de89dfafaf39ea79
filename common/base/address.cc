// SPDX-License-Identifier: Apache-2.0
#include "common/base/address.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "common/base/text.h"

namespace ualink {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

absl::Status BadAddress(std::string_view text, std::string_view cause) {
  return absl::InvalidArgumentError(
      fmt::format("address {}: {}; write unix:PATH or HOST:PORT", Quoted(text), cause));
}

absl::StatusOr<Address> ParseUnix(std::string_view text) {
  std::string_view path = text.substr(kUnixScheme.size());
  if (path.starts_with("///")) path.remove_prefix(2);
  if (path.empty()) return BadAddress(text, "the path is missing");
  constexpr size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
  if (path.size() > kLongest) {
    return BadAddress(text, fmt::format("a socket's path has at most {} bytes", kLongest));
  }
  return Address{.text = std::string(text), .unix_path = std::string(path)};
}

bool IsHost(std::string_view host, bool bracketed) {
  return !host.empty() && std::all_of(host.begin(), host.end(), [&](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' ||
           (bracketed && (c == ':' || c == '%'));
  });
}

}  // namespace

bool Address::is_local() const {
  if (is_unix() || host == "localhost") return true;
  in_addr v4;
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  in6_addr v6;
  return inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

std::string Address::target() const { return is_unix() ? text : "dns:///" + text; }

absl::StatusOr<Address> ParseAddress(std::string_view text) {
  text = ToStd(absl::StripAsciiWhitespace(ToAbsl(text)));
  if (text.starts_with(kUnixScheme)) return ParseUnix(text);

  size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return BadAddress(text, "it has no port");
  int port = 0;
  if (!absl::SimpleAtoi(ToAbsl(text.substr(colon + 1)), &port) || port < 0 || port > 65535) {
    return BadAddress(text, "the port is not a number up to 65535");
  }
  std::string_view host = text.substr(0, colon);
  bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!IsHost(host, bracketed)) return BadAddress(text, "the host is not a name or an address");
  return Address{.text = std::string(text), .host = std::string(host), .port = port};
}

absl::Status CheckPlainTextAllowed(const Address& address, bool insecure) {
  if (insecure || address.is_unix()) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "address {}: TCP needs a certificate; give its directory with --tls, or allow plain text, "
      "with no authentication, by --insecure",
      Quoted(address.text)));
}

std::string HostName() {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  return host;
}

}  // namespace ualink

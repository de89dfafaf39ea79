// SPDX-License-Identifier: Apache-2.0
#pragma once

// Keys that the configuration files of several daemons have.

#include <string>
#include <string_view>
#include <vector>

#include "common/base/address.h"
#include "common/base/yaml_file.h"
#include "common/net/tls/transport.h"

namespace ualink {

inline constexpr std::string_view kAllowTcp =
    "needs a certificate; name its directory in \"tls\", or allow plain text, with no "
    "authentication, by \"insecure: true\" or --insecure";

// From the keys "tls" and "insecure", the flags and the environment.
tls::Transport ReadTransport(YamlMap& file, const tls::TransportFlags& flags);

// The key "name", or else the host's.
std::string ReadOwnName(YamlMap& file);

std::string ReadPath(YamlMap& file, std::string_view key, const std::string& fallback);

// Parses a value of `key`. Unless `tcp_allowed`, it must be a Unix socket.
Address CheckAddress(YamlMap& file, std::string_view key, const std::string& text,
                     bool tcp_allowed);

// One address, a list, or none if the key is absent.
std::vector<Address> ReadAddresses(YamlMap& file, std::string_view key, bool tcp_allowed);

}  // namespace ualink

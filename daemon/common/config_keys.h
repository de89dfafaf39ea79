// SPDX-License-Identifier: Apache-2.0
#pragma once

// Keys that the configuration files of several daemons have.

#include <string>
#include <string_view>
#include <vector>

#include "daemon/common/address.h"
#include "daemon/common/yaml_file.h"

namespace ualink {

inline constexpr std::string_view kAllowPlainText =
    "to allow that, set \"insecure: true\" or pass --insecure";

// True if the key "insecure" or the flag says so.
bool ReadInsecure(YamlMap& file, bool flag);

// The key "name", or else the host's.
std::string ReadOwnName(YamlMap& file);

std::string ReadPath(YamlMap& file, std::string_view key, const std::string& fallback);

// Parses a value of `key`. Without `insecure`, it must be an address of this machine.
Address CheckAddress(YamlMap& file, std::string_view key, const std::string& text, bool insecure);

// One address, a list, or none if the key is absent.
std::vector<Address> ReadAddresses(YamlMap& file, std::string_view key, bool insecure);

}  // namespace ualink

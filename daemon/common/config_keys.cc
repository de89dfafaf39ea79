// SPDX-License-Identifier: Apache-2.0
#include "daemon/common/config_keys.h"

#include <unistd.h>

#include <climits>

#include "daemon/common/text.h"

namespace ualink {

bool ReadInsecure(YamlMap& file, bool flag) { return file.Boolean("insecure", false) || flag; }

std::string ReadOwnName(YamlMap& file) {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  return file.Name("name", host);
}

std::string ReadPath(YamlMap& file, std::string_view key, const std::string& fallback) {
  std::string path = file.String(key, fallback);
  if (path.empty()) file.Refuse(key, "is empty; give a path, or remove the key");
  return path;
}

Address CheckAddress(YamlMap& file, std::string_view key, const std::string& text, bool insecure) {
  absl::StatusOr<Address> address = ParseAddress(text);
  if (!address.ok()) {
    file.Refuse(key, ToStd(address.status().message()));
    return {};
  }
  if (!CheckPlainTextAllowed(*address, insecure).ok()) {
    file.Refuse(key, fmt::format("with {}, traffic would cross the network in plain text and "
                                 "with no authentication; {}",
                                 Quoted(text), kAllowPlainText));
  }
  return *std::move(address);
}

std::vector<Address> ReadAddresses(YamlMap& file, std::string_view key, bool insecure) {
  std::vector<Address> addresses;
  for (const std::string& text : file.Strings(key)) {
    addresses.push_back(CheckAddress(file, key, text, insecure));
  }
  return addresses;
}

}  // namespace ualink

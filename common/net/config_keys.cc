// SPDX-License-Identifier: Apache-2.0
#include "common/net/config_keys.h"

#include "common/base/text.h"

namespace ualink {

tls::Transport ReadTransport(YamlMap& file, const tls::TransportFlags& flags) {
  const auto take = [&](auto value) {
    if (!value.ok()) file.Refuse("tls", ToStd(value.status().message()));
    return std::move(value).value_or(typename decltype(value)::value_type());
  };
  tls::Transport configured{.insecure = file.Boolean("insecure", false)};
  if (file.Has("tls")) configured.tls = take(tls::FilesAt(file.Strings("tls")));
  if (configured.insecure && configured.tls) {
    file.Refuse("insecure", "contradicts the key \"tls\"; remove one");
  }
  return take(tls::ChooseTransport(flags, configured, tls::kDaemonVariable));
}

std::string ReadOwnName(YamlMap& file) { return file.Name("name", HostName()); }

std::string ReadPath(YamlMap& file, std::string_view key, const std::string& fallback) {
  std::string path = file.String(key, fallback);
  if (path.empty()) file.Refuse(key, "is empty; give a path, or remove the key");
  return path;
}

Address CheckAddress(YamlMap& file, std::string_view key, const std::string& text,
                     bool tcp_allowed) {
  absl::StatusOr<Address> address = ParseAddress(text);
  if (!address.ok()) {
    file.Refuse(key, ToStd(address.status().message()));
    return {};
  }
  if (!address->is_unix() && !tcp_allowed) {
    file.Refuse(key, fmt::format("TCP on {} {}", Quoted(text), kAllowTcp));
  }
  return *std::move(address);
}

std::vector<Address> ReadAddresses(YamlMap& file, std::string_view key, bool tcp_allowed) {
  std::vector<Address> addresses;
  for (const std::string& text : file.Strings(key)) {
    addresses.push_back(CheckAddress(file, key, text, tcp_allowed));
  }
  return addresses;
}

}  // namespace ualink

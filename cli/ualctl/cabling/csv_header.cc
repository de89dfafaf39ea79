// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/csv_header.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"

namespace ualink::ctl {
namespace {

struct Heading {
  size_t column = 0;
  bool port = false;
  std::string_view device;
  std::string_view side;

  // What ties a port's column to its device's.
  std::string_view end() const { return side.empty() ? device : side; }
};

std::string_view TakeWord(std::string_view& text, std::initializer_list<std::string_view> words) {
  for (std::string_view word : words) {
    if (!text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return word;
  }
  return {};
}

std::optional<Heading> ParseHeading(const std::string& cell, size_t column) {
  std::string letters = absl::AsciiStrToLower(cell);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  Heading heading{column};
  for (std::string_view rest = letters; !rest.empty();) {
    if (!TakeWord(rest, {"port", "interface"}).empty()) {
      heading.port = true;
    } else if (auto device = TakeWord(rest, {"node", "host", "server", "switch", "device"});
               !device.empty()) {
      heading.device = device;
    } else if (auto side =
                   TakeWord(rest, {"from", "to", "source", "src", "destination", "dest", "dst",
                                   "target", "local", "remote", "peer", "a", "b", "z", "1", "2"});
               !side.empty()) {
      heading.side = side;
    } else if (TakeWord(rest, {"name", "side", "end"}).empty()) {
      return std::nullopt;
    }
  }
  return heading.port || !heading.end().empty() ? std::optional(heading) : std::nullopt;
}

// The column of the same end, or else the nearest on the left, as in Node, Port, Switch, Port.
std::optional<size_t> DeviceOf(const Heading& port, const std::vector<Heading>& devices) {
  const auto same = std::ranges::count(devices, port.end(), &Heading::end);
  std::optional<size_t> found;
  for (const Heading& device : devices) {
    if (same == 0 ? device.column < port.column : device.end() == port.end()) found = device.column;
  }
  return same > 1 ? std::nullopt : found;
}

}  // namespace

std::optional<CableColumns> FindCableColumns(std::span<const std::string> headings) {
  std::vector<Heading> ports;
  std::vector<Heading> devices;
  for (size_t column = 0; column < headings.size(); ++column) {
    if (const auto heading = ParseHeading(headings[column], column)) {
      (heading->port ? ports : devices).push_back(*heading);
    }
  }
  if (ports.size() > 2)
    std::erase_if(ports, [](const Heading& port) { return port.end().empty(); });
  if (ports.size() != 2) return std::nullopt;
  const std::optional<size_t> first = DeviceOf(ports[0], devices);
  const std::optional<size_t> second = DeviceOf(ports[1], devices);
  if (!first || !second || first == second) return std::nullopt;
  return CableColumns{*first, ports[0].column, *second, ports[1].column};
}

}  // namespace ualink::ctl

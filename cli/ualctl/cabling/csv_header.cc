// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/csv_header.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"

namespace ualink::ctl {
namespace {

struct Heading {
  size_t column = 0;
  bool port = false;
  bool says_name = false;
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
    if (!TakeWord(rest, {"port", "interface", "termination"}).empty()) {
      heading.port = true;
    } else if (auto device = TakeWord(rest, {"node", "host", "server", "switch", "device"});
               !device.empty()) {
      heading.device = device;
    } else if (auto side = TakeWord(
                   rest, {"from", "to", "source", "src", "destination", "dest", "dst", "target",
                          "local", "remote", "peer", "start", "a", "b", "z", "1", "2"});
               !side.empty()) {
      heading.side = side;
    } else if (!TakeWord(rest, {"name"}).empty()) {
      heading.says_name = true;
    } else if (TakeWord(rest, {"side", "end", "hca"}).empty()) {
      return std::nullopt;
    }
  }
  // "End" is a side in SONiC's EndPort, but says nothing in "End A" or "Switch end".
  if (heading.side.empty() && letters.starts_with("end") && letters != "end") heading.side = "end";
  return heading;
}

// NetBox's side_a_name is a port, because side_a_device is the device.
bool NamesAPort(const Heading& heading, const std::vector<Heading>& devices) {
  return heading.says_name && heading.device.empty() &&
         std::ranges::any_of(devices, [&](const Heading& other) {
           return other.side == heading.side && !other.device.empty();
         });
}

// The column of the same end, or else the nearest on the left, as in Node, Port, Switch, Port.
std::optional<size_t> DeviceOf(const Heading& port, const std::vector<Heading>& devices) {
  const auto same = port.end().empty() ? 0 : std::ranges::count(devices, port.end(), &Heading::end);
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
  std::vector<Heading> bare_names;
  for (size_t column = 0; column < headings.size(); ++column) {
    const std::optional<Heading> heading = ParseHeading(headings[column], column);
    if (!heading) continue;
    if (heading->port) {
      ports.push_back(*heading);
    } else if (!heading->end().empty()) {
      devices.push_back(*heading);
    } else if (heading->says_name) {
      bare_names.push_back(*heading);
    }
  }
  if (ports.empty()) {
    const std::vector<Heading> all = std::exchange(devices, {});
    for (const Heading& heading : all)
      (NamesAPort(heading, all) ? ports : devices).push_back(heading);
  }
  // UFM heads each device's column just "Name". Beside other devices, that is the cable's name.
  if (devices.empty()) devices = bare_names;
  if (ports.size() > 2)
    std::erase_if(ports, [](const Heading& port) { return port.end().empty(); });
  if (ports.size() != 2) return std::nullopt;
  const std::optional<size_t> first = DeviceOf(ports[0], devices);
  const std::optional<size_t> second = DeviceOf(ports[1], devices);
  if (!first || !second || first == second) return std::nullopt;
  return CableColumns{*first, ports[0].column, *second, ports[1].column};
}

}  // namespace ualink::ctl

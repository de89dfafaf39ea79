// SPDX-License-Identifier: Apache-2.0
#include "sim/ualsim/commands.h"

#include <functional>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::sim {
namespace {

using Words = std::vector<std::string>;
using enum ServedRack::Action;

template <typename Index>
std::vector<Index> Range(int first, int count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

absl::Status NoSuch(std::string_view kind, std::string_view name, std::string_view first,
                    std::string_view last) {
  return absl::NotFoundError(fmt::format("the rack has no {} {}; name one from {} to {}", kind,
                                         Quoted(name), first, last));
}

absl::StatusOr<int> FindByName(std::string_view kind, const std::string& name, int count,
                               const std::function<std::string(int)>& name_of) {
  for (int index = 0; index < count; ++index) {
    if (name_of(index) == name) return index;
  }
  return NoSuch(kind, name, name_of(0), name_of(count - 1));
}

absl::StatusOr<int> FindSwitch(const Rack& rack, const std::string& name) {
  return FindByName("switch", name, rack.switches(),
                    [&](int index) { return rack.SwitchName(index); });
}

// Reads ACCEL/N, where N counts groups of `size` ports.
absl::StatusOr<std::vector<size_t>> FindCables(const Rack& rack, std::string_view kind,
                                               const std::string& name, int size) {
  const int groups = rack.ports_per_accelerator() / size;
  const std::pair<std::string, std::string> halves = absl::StrSplit(name, absl::MaxSplits('/', 1));
  int accelerator = 0;
  int group = 0;
  if (absl::SimpleAtoi(halves.first, &accelerator) && absl::SimpleAtoi(halves.second, &group) &&
      accelerator >= 0 && accelerator < rack.accelerators() && group >= 0 && group < groups) {
    return Range<size_t>((accelerator * groups + group) * size, size);
  }
  return NoSuch(kind, name, "0/0", fmt::format("{}/{}", rack.accelerators() - 1, groups - 1));
}

absl::StatusOr<Parts> FindParts(const Rack& rack, const std::string& kind,
                                const std::string& name) {
  Parts parts;
  if (kind == "link" || kind == "station") {
    ASSIGN_OR_RETURN(parts.cables,
                     FindCables(rack, kind, name, kind == "link" ? 1 : rack.ports_per_station));
  } else if (kind == "node") {
    ASSIGN_OR_RETURN(parts.nodes.emplace_back(), FindByName(kind, name, rack.nodes, [&](int node) {
                       return rack.HostName(node);
                     }));
  } else if (kind == "switch") {
    ASSIGN_OR_RETURN(parts.switches.emplace_back(), FindSwitch(rack, name));
  } else if (kind == "tray") {
    ASSIGN_OR_RETURN(const int tray, FindByName(kind, name, rack.switch_trays, Rack::TrayName));
    parts.switches = Range<int>(tray * rack.switches_per_tray, rack.switches_per_tray);
  } else {
    return absl::InvalidArgumentError(fmt::format(
        "{} is no kind of part; write link, station, switch, tray or node", Quoted(kind)));
  }
  return parts;
}

absl::Status Swap(ServedRack& served, const Words& words) {
  ASSIGN_OR_RETURN(const auto a, FindCables(served.rack(), "link", words[1], 1));
  ASSIGN_OR_RETURN(const auto b, FindCables(served.rack(), "link", words[2], 1));
  return served.SwapCables(a.front(), b.front());
}

absl::Status SetWindows(ServedRack& served, const Words& words) {
  ASSIGN_OR_RETURN(const int accelerator,
                   FindByName("accelerator", words[1], served.rack().accelerators(),
                              [](int id) { return std::to_string(id); }));
  uint32_t count = 0;
  if (absl::SimpleAtoi(words[2], &count)) return served.SetOpenWindows(accelerator, count);
  return absl::InvalidArgumentError(
      fmt::format("{} is no count; write a whole number", Quoted(words[2])));
}

absl::Status SetLldp(ServedRack& served, const Words& words) {
  using enum ServedRack::Lldp;
  static const std::map<std::string, ServedRack::Lldp> kKinds = {
      {"stray", kStraySender}, {"mac", kMacPortIds}, {"normal", kNormal}};
  const auto kind = kKinds.find(words[1]);
  if (kind == kKinds.end()) {
    return absl::InvalidArgumentError(
        fmt::format("{} is no kind of LLDP; write stray, mac or normal", Quoted(words[1])));
  }
  ASSIGN_OR_RETURN(const Parts parts, FindParts(served.rack(), words[2], words[3]));
  return served.SetLldp(kind->second, parts);
}

absl::Status Change(ServedRack& served, const Words& words) {
  static const std::map<std::string, ServedRack::Action> kActions = {{"fail", kFail},
                                                                     {"freeze", kFreeze},
                                                                     {"cut", kCut},
                                                                     {"restore", kRestore},
                                                                     {"replace", kReplace}};
  const Rack& rack = served.rack();
  if (words == Words{"restore", "all"}) {
    return served.Do(kRestore,
                     {Range<size_t>(0, rack.accelerators() * rack.ports_per_accelerator()),
                      Range<int>(0, rack.nodes), Range<int>(0, rack.switches())});
  }
  if (words.size() == 3 && words[0] == "swap") return Swap(served, words);
  if (words.size() == 3 && words[0] == "windows") return SetWindows(served, words);
  if (words.size() == 4 && words[0] == "lldp") return SetLldp(served, words);
  const auto action = kActions.find(words[0]);
  if (words.size() != 3 || action == kActions.end()) {
    return absl::InvalidArgumentError(fmt::format(
        "{} is no command; see ualsim --help", Quoted(fmt::format("{}", fmt::join(words, " ")))));
  }
  ASSIGN_OR_RETURN(const Parts parts, FindParts(rack, words[1], words[2]));
  if (!parts.cables.empty() && action->second != kFail && action->second != kRestore) {
    return absl::InvalidArgumentError(
        fmt::format("cannot {} a {}; name a switch, tray or node", words[0], words[1]));
  }
  return served.Do(action->second, parts);
}

absl::StatusOr<std::string> Count(ServedRack& served, const std::string& what) {
  using Counts = ServedRack::Counts;
  static const std::map<std::string, uint64_t Counts::*> kCounts = {{"writes", &Counts::writes},
                                                                    {"members", &Counts::members},
                                                                    {"ports", &Counts::ports},
                                                                    {"macs", &Counts::macs}};
  const auto count = kCounts.find(what);
  if (count != kCounts.end()) return std::to_string(served.Count().*count->second);
  return absl::InvalidArgumentError(
      fmt::format("cannot count {}; write writes, members, ports or macs", Quoted(what)));
}

}  // namespace

absl::StatusOr<std::string> RunCommand(ServedRack& served, std::string_view line) {
  const Words words = absl::StrSplit(absl::AsciiStrToLower(ToAbsl(line)), absl::ByAnyChar(" \t\r"),
                                     absl::SkipEmpty());
  if (words.empty()) return "";
  if (words.size() == 2 && words[0] == "count") return Count(served, words[1]);
  if (words.size() == 2 && words[0] == "address") {
    ASSIGN_OR_RETURN(const int index, FindSwitch(served.rack(), words[1]));
    return served.SwitchAddress(index).text;
  }
  RETURN_IF_ERROR(Change(served, words));
  return "ok";
}

}  // namespace ualink::sim

// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

namespace ualink::ctl {
namespace {

// Below this, cables are listed one by one instead of as a group.
constexpr size_t kSmallestGroup = 3;

const PortName& SwitchEnd(const CheckedPort& port) {
  return port.expected ? *port.expected : *port.actual;
}

// Groups the failing ports into findings.
class Summary {
 public:
  explicit Summary(const std::vector<CheckedPort>& ports) : ports_(ports) {
    for (const CheckedPort& port : ports) told_.push_back(port.result == PortResult::kPass);
  }

  // One finding for each part whose cables all have the same result. A name of "" is no part.
  void AddParts(const std::function<std::string(const CheckedPort&)>& part_of) {
    std::map<std::string, std::vector<size_t>> parts;
    for (size_t i = 0; i < ports_.size(); ++i) parts[part_of(ports_[i])].push_back(i);
    parts.erase("");
    for (auto& [name, members] : parts) {
      const size_t cables = members.size();
      std::erase_if(members, [&](size_t i) { return told_[i] && !Passes(i); });
      if (members.size() < kSmallestGroup || Passes(members.front())) continue;
      const CheckedPort& first = ports_[members.front()];
      const auto differs = [&](size_t i) { return ports_[i].result != first.result; };
      if (std::ranges::any_of(members, differs)) continue;
      const std::string which = members.size() == cables
                                    ? fmt::format("all {} cables", cables)
                                    : fmt::format("the other {} cables", members.size());
      Add(fmt::format("{}: {}, such as {}", name, Verdict(first.result, which), Describe(first)),
          members);
    }
  }

  void AddSwaps() {
    std::map<PortName, size_t> wanted_by;
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (!told_[i] && ports_[i].result == PortResult::kFail)
        wanted_by[ports_[i].expected->Key()] = i;
    }
    for (size_t i = 0; i < ports_.size(); ++i) {
      const CheckedPort& one = ports_[i];
      if (told_[i] || one.result != PortResult::kFail) continue;
      const auto found = wanted_by.find(one.actual->Key());
      if (found == wanted_by.end()) continue;
      const CheckedPort& other = ports_[found->second];
      if (other.actual->Key() != one.expected->Key()) continue;
      Add(fmt::format("{} and {} are swapped: they reach {} and {}; exchange the two cables",
                      one.node.ToString(), other.node.ToString(), one.actual->ToString(),
                      other.actual->ToString()),
          {i, found->second});
    }
  }

  std::vector<CablingFinding> Finish() && {
    for (PortResult result :
         {PortResult::kFail, PortResult::kUnexpected, PortResult::kNothingHeard}) {
      for (size_t i = 0; i < ports_.size(); ++i) {
        if (!told_[i] && ports_[i].result == result) Add(Describe(ports_[i]), {i});
      }
    }
    return std::move(findings_);
  }

 private:
  bool Passes(size_t port) const { return ports_[port].result == PortResult::kPass; }

  static std::string Verdict(PortResult result, const std::string& cables) {
    if (result == PortResult::kNothingHeard) return "nothing heard on " + cables;
    return cables + (result == PortResult::kFail ? " differ" : " are unplanned");
  }

  void Add(std::string message, std::vector<size_t> ports) {
    for (size_t port : ports) told_[port] = true;
    findings_.push_back({ports_[ports.front()].result, std::move(message), std::move(ports)});
  }

  const std::vector<CheckedPort>& ports_;
  std::vector<bool> told_;
  std::vector<CablingFinding> findings_;
};

}  // namespace

std::string Describe(const CheckedPort& port) {
  const std::string node = port.node.ToString();
  if (!port.expected) {
    return fmt::format("{}: not in the plan, found {}", node, port.actual->ToString());
  }
  const std::string expected = fmt::format("{}: expected {}", node, port.expected->ToString());
  if (port.actual) return fmt::format("{}, found {}", expected, port.actual->ToString());
  return expected + ", heard nothing" + (port.detail.empty() ? "" : " (" + port.detail + ")");
}

std::vector<CablingFinding> Summarise(const std::vector<CheckedPort>& ports, const Fabric& fabric) {
  std::map<std::string, std::string> trays;
  for (const Fabric::Part& device : fabric.switches) {
    trays[device.name] = fabric.trays[device.tray].name;
  }
  Summary summary(ports);
  summary.AddParts([&](const CheckedPort&) { return fabric.domain; });
  summary.AddParts([&](const CheckedPort& port) { return trays[SwitchEnd(port).device]; });
  summary.AddParts([](const CheckedPort& port) { return SwitchEnd(port).device; });
  summary.AddParts([](const CheckedPort& port) { return port.node.device; });
  summary.AddSwaps();
  return std::move(summary).Finish();
}

}  // namespace ualink::ctl

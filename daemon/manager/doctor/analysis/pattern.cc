// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/pattern.h"

#include <algorithm>
#include <charconv>

#include "daemon/manager/doctor/analysis/tally.h"

namespace ualink::doctor {
namespace {

// Which accelerators follow a would-be rule. One in five may break it; one in four could be every
// node's last accelerator. Three in ten may, if they are as few at each place in a node.
class Poll {
 public:
  void Add(const AcceleratorView& accelerator, bool follows) {
    for (Count* count : {&all_, &by_index_[accelerator.index]}) {
      ++count->asked;
      count->followers += follows;
    }
  }

  bool IsRule() const {
    const auto mostly = [](const auto& place) { return place.second.HasTenths(7); };
    return all_.HasTenths(8) || (!by_index_.empty() && std::ranges::all_of(by_index_, mostly));
  }

 private:
  struct Count {
    size_t asked = 0;
    size_t followers = 0;

    bool HasTenths(size_t tenths) const { return asked >= 5 && followers * 10 >= asked * tenths; }
  };

  Count all_;
  std::map<uint16_t, Count> by_index_;
};

// "swp" and 7
using PortName = std::pair<std::string, int64_t>;

std::optional<PortName> Split(const std::string& name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  int number = 0;
  const auto [end, error] = std::from_chars(&name[digits], name.data() + name.size(), number);
  if (error != std::errc() || name.substr(digits) != std::to_string(number)) return std::nullopt;
  return PortName{name.substr(0, digits), number};
}

// The number of the switch's port rises by `stride` from one accelerator to the next.
struct Numbering {
  PortName first;
  int64_t stride;

  std::string PortOf(AcceleratorId id) const {
    return first.first + std::to_string(first.second + stride * id.value());
  }
};

std::optional<Numbering> FindNumbering(const FaultGraph& graph, const std::vector<LinkIndex>& links,
                                       SwitchPosition position) {
  std::vector<std::pair<int64_t, PortName>> ports;  // From the accelerator's ID.
  for (LinkIndex index : links) {
    const GraphLink& link = graph.link(index);
    if (link.view->far_switch != position) continue;
    if (const auto name = Split(link.view->switch_port)) {
      ports.emplace_back(link.accelerator->id.value(), *name);
    }
  }
  Tally<int64_t> strides;
  for (size_t i = 1; i < ports.size(); ++i) {
    strides.Add((ports[i].second.second - ports[i - 1].second.second) /
                (ports[i].first - ports[i - 1].first));
  }
  const int64_t stride = strides.MostCommon();
  Tally<PortName> firsts;
  for (const auto& [id, name] : ports) firsts.Add({name.first, name.second - stride * id});
  const Numbering numbering{firsts.MostCommon(), stride};
  Poll poll;
  for (LinkIndex index : links) {
    const GraphLink& link = graph.link(index);
    if (link.view->far_switch != position) continue;
    poll.Add(*link.accelerator, link.view->switch_port == numbering.PortOf(link.accelerator->id));
  }
  return stride != 0 && poll.IsRule() ? std::optional(numbering) : std::nullopt;
}

}  // namespace

std::vector<std::optional<SwitchEnd>> InferPattern(const FaultGraph& graph) {
  // Accelerators with another number of ports are of another make.
  std::map<std::pair<size_t, uint16_t>, std::vector<LinkIndex>> same_ports;
  for (LinkIndex index = 0; index < graph.links().size(); ++index) {
    const GraphLink& link = graph.link(index);
    same_ports[{link.accelerator->links.size(), link.port}].push_back(index);
  }
  std::vector<std::optional<SwitchEnd>> pattern(graph.links().size());
  for (const auto& [port, links] : same_ports) {
    Tally<SwitchPosition> switches;
    for (LinkIndex link : links) {
      if (const auto far = graph.link(link).view->far_switch) switches.Add(*far);
    }
    const SwitchPosition usual = switches.MostCommon();
    Poll poll;
    for (LinkIndex link : links) {
      if (const auto far = graph.link(link).view->far_switch)
        poll.Add(*graph.link(link).accelerator, far == usual);
    }
    if (!poll.IsRule() || switches.total() * 2 < links.size()) continue;
    const std::optional<Numbering> numbering = FindNumbering(graph, links, usual);
    for (LinkIndex link : links) {
      pattern[link] = {usual, numbering ? numbering->PortOf(graph.link(link).accelerator->id) : ""};
    }
  }
  return pattern;
}

}  // namespace ualink::doctor

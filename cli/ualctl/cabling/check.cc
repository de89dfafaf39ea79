// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/check.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "cli/ualctl/cabling/findings.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

PortName NodeEnd(const Fabric& fabric, const Fabric::Link& link) {
  return {fabric.nodes[fabric.NodeOf(link)].name, link.node_port};
}

PortName SwitchEnd(const Fabric& fabric, const Fabric::Link& link) {
  return {fabric.switches[*link.far_switch].name, link.switch_port};
}

// The last LLDP neighbour of a link that is not up proves nothing about the present cable.
bool Heard(const Fabric::Link& link) {
  return link.state == Fabric::LinkState::kUp && link.far_switch;
}

// Matches the planned cables with the discovered links.
class Comparison {
 public:
  Comparison(const Plan& plan, const Fabric& fabric)
      : plan_(plan), fabric_(fabric), planned_(fabric.links.size()) {
    for (const Fabric::Part& node : fabric.nodes) AddDevice(node.name, Kind::kNode);
    for (const Fabric::Part& device : fabric.switches) AddDevice(device.name, Kind::kSwitch);
    for (size_t i = 0; i < fabric.links.size(); ++i) {
      links_[NodeEnd(fabric, fabric.links[i]).Key()] = i;
    }
  }

  absl::Status Add(const PlannedCable& cable) {
    ASSIGN_OR_RETURN(PortName node, Canonical(cable.ends[0], cable.line));
    ASSIGN_OR_RETURN(PortName far, Canonical(cable.ends[1], cable.line));
    if (Likeness(far) > Likeness(node)) std::swap(node, far);
    const auto link = links_.find(node.Key());
    if (link == links_.end() && KindOf(far) != Kind::kSwitch) {
      ++report_.outside;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const bool is_new, Claim(node, far, cable.line));
    RETURN_IF_ERROR(Claim(far, node, cable.line).status());
    if (!is_new) return absl::OkStatus();

    ++report_.planned;
    CheckedPort port{node, PortResult::kNothingHeard, far, {}, "", cable.line};
    if (link != links_.end()) {
      planned_[link->second] = std::move(port);
    } else {
      port.detail = KindOf(node) == Kind::kOther ? "the manager knows no " + node.device
                                                 : node.device + " has no such fabric port";
      absent_.push_back(std::move(port));
    }
    return absl::OkStatus();
  }

  // Ports come in the fabric's order, whatever the plan's.
  CablingReport Finish() && {
    for (size_t i = 0; i < fabric_.links.size(); ++i) {
      const Fabric::Link& link = fabric_.links[i];
      if (!planned_[i] && !Heard(link)) continue;
      CheckedPort& port = report_.ports.emplace_back(planned_[i].value_or(CheckedPort{}));
      port.node = NodeEnd(fabric_, link);
      if (!Heard(link)) {
        port.detail = link.detail;
        continue;
      }
      port.actual = SwitchEnd(fabric_, link);
      port.result = !port.expected                               ? PortResult::kUnexpected
                    : port.expected->Key() == port.actual->Key() ? PortResult::kPass
                                                                 : PortResult::kFail;
      if (port.result == PortResult::kPass) port.expected = port.actual;
    }
    std::ranges::sort(absent_, {}, &CheckedPort::node);
    report_.ports.insert(report_.ports.end(), absent_.begin(), absent_.end());
    return std::move(report_);
  }

 private:
  enum class Kind { kSwitch, kOther, kNode };
  struct Device {
    std::string name;
    Kind kind;
  };
  struct Claimed {
    PortName by;
    size_t line;
  };

  void AddDevice(const std::string& name, Kind kind) {
    devices_[absl::AsciiStrToLower(name)] = {name, kind};
  }

  // The manager's spelling. Either it or the plan may lack a host name's DNS domain.
  absl::StatusOr<PortName> Canonical(const PortName& end, size_t line) const {
    const std::string name = absl::AsciiStrToLower(end.device);
    if (devices_.contains(name)) return PortName{devices_.at(name).name, end.port};
    std::vector<std::string> matches;
    for (size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
      const auto shorter = devices_.find(name.substr(0, dot));
      if (shorter != devices_.end()) matches.push_back(shorter->second.name);
    }
    for (auto longer = devices_.lower_bound(name + '.');
         longer != devices_.end() && longer->first.starts_with(name + '.'); ++longer) {
      matches.push_back(longer->second.name);
    }
    if (matches.size() <= 1) return matches.empty() ? end : PortName{matches[0], end.port};
    return plan_.ErrorAt(line, fmt::format("{} may be {} or {}; write the whole name", end.device,
                                           matches[0], matches[1]));
  }

  Kind KindOf(const PortName& end) const {
    const auto found = devices_.find(absl::AsciiStrToLower(end.device));
    return found == devices_.end() ? Kind::kOther : found->second.kind;
  }

  // How much an end looks like a node's. The name settles a tie the same way in either order.
  std::tuple<bool, Kind, PortName> Likeness(const PortName& end) const {
    return {links_.contains(end.Key()), KindOf(end), end.Key()};
  }

  // False if this cable was listed before.
  absl::StatusOr<bool> Claim(const PortName& port, const PortName& by, size_t line) {
    const auto [claim, is_new] = claims_.try_emplace(port.Key(), Claimed{by, line});
    if (claim->second.by.Key() == by.Key()) return is_new;
    return plan_.ErrorAt(line, fmt::format("{} goes to {} here, and to {} in line {}; a port has "
                                           "one cable, so correct one of the two",
                                           port.ToString(), by.ToString(),
                                           claim->second.by.ToString(), claim->second.line));
  }

  const Plan& plan_;
  const Fabric& fabric_;
  std::map<std::string, Device> devices_;
  std::map<PortName, size_t> links_;
  std::map<PortName, Claimed> claims_;
  std::vector<std::optional<CheckedPort>> planned_;  // by link
  std::vector<CheckedPort> absent_;                  // on ports that the domain lacks
  CablingReport report_;
};

}  // namespace

std::string_view ResultWord(PortResult result) {
  constexpr std::array<std::string_view, 4> kWords = {"pass", "fail", "nothing_heard",
                                                      "unexpected"};
  return kWords[static_cast<size_t>(result)];
}

size_t CablingReport::Count(PortResult result) const {
  return static_cast<size_t>(std::ranges::count(ports, result, &CheckedPort::result));
}

absl::StatusOr<CablingReport> CheckCabling(const Plan& plan, const Fabric& fabric) {
  Comparison comparison(plan, fabric);
  for (const PlannedCable& cable : plan.cables) RETURN_IF_ERROR(comparison.Add(cable));
  CablingReport report = std::move(comparison).Finish();
  if (report.planned == 0) {
    return absl::FailedPreconditionError(fmt::format(
        "{}: none of its {} ends at a switch or fabric port of {}; check --server, and compare "
        "its names with ualctl cabling export",
        plan.source, Counted(plan.cables.size(), "cable"), fabric.domain));
  }
  report.findings = Summarise(report.ports, fabric);
  return report;
}

std::vector<PlannedCable> KnownCables(const Fabric& fabric) {
  std::vector<PlannedCable> cables;
  for (const Fabric::Link& link : fabric.links) {
    if (link.far_switch) cables.push_back({{NodeEnd(fabric, link), SwitchEnd(fabric, link)}});
  }
  return cables;
}

}  // namespace ualink::ctl

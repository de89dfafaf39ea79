// SPDX-License-Identifier: Apache-2.0
// Cables in the wrong switch port, judged by where they were before and by the rack's pattern.
#include <algorithm>
#include <set>

#include "daemon/manager/doctor/analysis/pattern.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// A cable that is not where it belongs.
struct MisplacedCable {
  LinkIndex link;
  std::optional<SwitchEnd> at;
  SwitchEnd home;  // Its port may be unknown.
  bool by_pattern = false;
  // False if it may be on a spare port on purpose: it is then reported only as part of a swap.
  bool wrong_by_itself = true;
  std::string home_switch;  // Instead of `home`, where only the switch's name is known.
  // Those that sit in its place, or in whose place it sits.
  std::vector<size_t> partners;
};

// Cables that sit in each other's places.
using Group = std::vector<size_t>;

bool Fits(const SwitchEnd& at, const SwitchEnd& home) {
  return at.position == home.position && (home.port.empty() || at.port == home.port);
}

std::optional<MisplacedCable> AsMisplaced(LinkIndex index, const LinkView& link,
                                          const std::optional<SwitchEnd>& usual) {
  const std::optional<SwitchEnd>& before = link.moved_from;
  if (!link.far_switch) {
    return before ? std::optional(MisplacedCable{index, std::nullopt, *before}) : std::nullopt;
  }
  const SwitchEnd at{*link.far_switch, link.switch_port};
  const bool is_usual = usual && Fits(at, *usual);
  // A move into the pattern is a repair.
  if (before && !(is_usual && !Fits(*before, *usual))) return MisplacedCable{index, at, *before};
  if (!usual || is_usual) return std::nullopt;
  return MisplacedCable{index, at, *usual, true, at.position != usual->position};
}

void FindPartners(std::vector<MisplacedCable>& misplaced) {
  std::map<SwitchPosition, std::multimap<std::string, size_t>> homes;
  for (size_t i = 0; i < misplaced.size(); ++i) {
    homes[misplaced[i].home.position].emplace(misplaced[i].home.port, i);
  }
  for (size_t i = 0; i < misplaced.size(); ++i) {
    MisplacedCable& guest = misplaced[i];
    if (!guest.at) continue;
    const auto& ports = homes[guest.at->position];
    auto host = ports.find(guest.at->port);
    if (host == ports.end() && guest.partners.empty()) {
      // Where only switches follow a rule, a partner is one that has made the opposite move.
      const auto [first, last] = ports.equal_range("");
      host = std::find_if(first, last, [&](const auto& entry) {
        const MisplacedCable& other = misplaced[entry.second];
        return other.partners.empty() && other.at && Fits(*other.at, guest.home);
      });
      if (host == last) continue;
    }
    if (host == ports.end() || host->second == i) continue;
    guest.partners.push_back(host->second);
    misplaced[host->second].partners.push_back(i);
  }
}

// Where an end does not answer, two cables that each lead to the other's old switch are a pair.
void PairUnconfirmed(const FaultGraph& graph, std::vector<MisplacedCable>& misplaced) {
  std::multimap<std::pair<std::string, std::string>, size_t> moves;  // From a switch, to a switch.
  for (size_t i = 0; i < misplaced.size(); ++i) {
    const std::string& heard = graph.link(misplaced[i].link).view->heard_switch;
    if (misplaced[i].at || !misplaced[i].partners.empty() || heard.empty()) continue;
    const std::string home = graph.DescribeSwitchEnd({misplaced[i].home.position});
    if (const auto opposite = moves.extract({heard, home})) {
      misplaced[i].partners.push_back(opposite.mapped());
      misplaced[opposite.mapped()].partners.push_back(i);
    } else {
      moves.emplace(std::pair(home, heard), i);
    }
  }
}

// A cable that belongs in a switch which the manager has never read has no past and no pattern. It
// shows only by sitting in the place of one that now leads there.
void AddUnplacedPartners(const FaultGraph& graph, std::vector<MisplacedCable>& misplaced) {
  std::map<std::pair<SwitchPosition, std::string>, size_t> vacated;
  for (size_t i = 0; i < misplaced.size(); ++i) {
    const MisplacedCable& cable = misplaced[i];
    if (!cable.at && cable.partners.empty() && !graph.link(cable.link).view->heard_switch.empty())
      vacated[{cable.home.position, cable.home.port}] = i;
  }
  for (LinkIndex link = 0; !vacated.empty() && link < graph.links().size(); ++link) {
    const LinkView& view = *graph.link(link).view;
    if (!view.far_switch) continue;
    const auto owner = vacated.extract({*view.far_switch, view.switch_port});
    if (!owner) continue;
    misplaced[owner.mapped()].partners.push_back(misplaced.size());
    misplaced.push_back(
        {.link = link,
         .at = SwitchEnd{*view.far_switch, view.switch_port},
         .home_switch = graph.link(misplaced[owner.mapped()].link).view->heard_switch,
         .partners = {owner.mapped()}});
  }
}

Group GroupOf(const std::vector<MisplacedCable>& misplaced, size_t first,
              std::vector<bool>& grouped) {
  Group group = {first};
  grouped[first] = true;
  for (size_t next = 0; next < group.size(); ++next) {
    for (size_t partner : misplaced[group[next]].partners) {
      if (!grouped[partner]) group.push_back(partner);
      grouped[partner] = true;
    }
  }
  std::ranges::sort(group);
  return group;
}

// The tray, if losing it would take all of the station's ports.
std::optional<PartIndex> OnlyTray(const FaultGraph& graph, PartIndex station) {
  const std::vector<LinkIndex>& links = graph.part(station).links;
  const std::optional<PartIndex> tray = graph.link(links.front()).In(Level::kTray);
  if (links.size() < 2 || !tray) return std::nullopt;
  const bool all =
      std::ranges::all_of(links, [&](LinkIndex link) { return graph.Contains(*tray, link); });
  return all ? tray : std::nullopt;
}

std::string OnOneTray(const FaultGraph& graph, PartIndex station, PartIndex tray) {
  return fmt::format("all ports of station {} lead to {}", graph.Name(station).name,
                     graph.Name(tray).name);
}

std::string DescribeHome(const FaultGraph& graph, const MisplacedCable& cable) {
  return cable.home_switch.empty() ? graph.DescribeSwitchEnd(cable.home) : cable.home_switch;
}

std::string Describe(const FaultGraph& graph, const MisplacedCable& cable) {
  const std::string now =
      cable.at ? "runs from " + graph.DescribeCable(cable.link) : "has no confirmed far end";
  const char* why = !cable.home_switch.empty() ? "the cable that was there now leads to"
                    : cable.by_pattern         ? "by the other accelerators' pattern it belongs in"
                                               : "it used to lead to";
  return fmt::format("link {} {}; {} {}", graph.Name(cable.link).name, now, why,
                     DescribeHome(graph, cable));
}

void Report(DiagnosisContext& context, const std::vector<MisplacedCable>& misplaced,
            const Group& group, std::set<PartIndex>& stations) {
  const FaultGraph& graph = context.graph;
  const bool alone = group.size() == 1;
  Cause cause{.kind = alone ? Kind::kCableMoved : Kind::kCablesSwapped,
              .predicate = alone ? "is in the wrong switch port" : "are swapped"};
  std::vector<std::string> moves;
  for (size_t member : group) {
    const MisplacedCable& cable = misplaced[member];
    cause.parts.push_back(graph.Name(cable.link));
    cause.links.push_back(cable.link);
    cause.evidence.push_back(Describe(graph, cable));
    moves.push_back(fmt::format("{} {} into {}", graph.NodeOf(cable.link).name,
                                graph.link(cable.link).view->node_port,
                                DescribeHome(graph, cable)));
    if (!cable.at) context.explained[cable.link] = true;
    const PartIndex station = *graph.link(cable.link).In(Level::kStation);
    if (const auto tray = OnlyTray(graph, station); tray && stations.insert(station).second) {
      cause.evidence.push_back("so " + OnOneTray(graph, station, *tray));
    }
  }
  cause.next_step = "plug " + JoinWords(moves);
  context.causes.push_back(std::move(cause));
}

// The parts of one level that a group's cables belong to, if it has one cable of each.
std::set<PartIndex> HomesOf(const FaultGraph& graph, const std::vector<MisplacedCable>& misplaced,
                            const Group& group, Level level) {
  std::set<PartIndex> parts;
  for (size_t member : group) {
    if (const auto part = graph.link(misplaced[member].link).In(level)) parts.insert(*part);
  }
  return parts.size() == group.size() && parts.size() > 1 ? parts : std::set<PartIndex>();
}

void ReportExchange(DiagnosisContext& context, const std::vector<MisplacedCable>& misplaced,
                    const std::set<PartIndex>& parts, const std::vector<Group>& groups) {
  Cause cause{.kind = Kind::kCablesSwapped,
              .predicate = "have each other's cables",
              .next_step = "exchange their cables, or their places in the rack"};
  for (PartIndex part : parts) cause.parts.push_back(context.graph.Name(part));
  for (const Group& group : groups) {
    for (size_t member : group) {
      const MisplacedCable& cable = misplaced[member];
      cause.links.push_back(cable.link);
      cause.evidence.push_back(Describe(context.graph, cable));
      // The exchange explains why its far end is unknown, but not a lack of carrier.
      if (!cable.at && context.graph.link(cable.link).view->state != LinkState::kDown)
        context.explained[cable.link] = true;
    }
  }
  context.causes.push_back(std::move(cause));
}

// Where most cables of some parts are in each other's places, that is one mistake. Reports those,
// and returns the other groups.
std::vector<Group> FindExchanges(DiagnosisContext& context,
                                 const std::vector<MisplacedCable>& misplaced,
                                 std::vector<Group> groups, Level level) {
  std::map<std::set<PartIndex>, std::vector<Group>> by_parts;
  for (Group& group : groups) {
    by_parts[HomesOf(context.graph, misplaced, group, level)].push_back(std::move(group));
  }
  groups.clear();
  std::map<std::set<PartIndex>, std::vector<Group>> exchanges;
  for (auto& [parts, alike] : by_parts) {
    const size_t cables = alike.size();
    const auto is_most = [&](PartIndex part) {
      return cables * 2 > context.graph.part(part).links.size();
    };
    const bool exchanged = cables > 1 && std::ranges::any_of(parts, is_most);
    std::ranges::move(alike, std::back_inserter(exchanged ? exchanges[parts] : groups));
  }
  for (auto& exchange : exchanges) {
    // Their other moved cables, whose switch cannot tell where, have gone the same way.
    const auto follows = [&](size_t member) {
      const auto part = context.graph.link(misplaced[member].link).In(level);
      return !misplaced[member].at && part && exchange.first.contains(*part);
    };
    const auto theirs = std::ranges::partition(
        groups, [&](const Group& group) { return !std::ranges::all_of(group, follows); });
    std::ranges::move(theirs, std::back_inserter(exchange.second));
    groups.erase(theirs.begin(), theirs.end());
    ReportExchange(context, misplaced, exchange.first, exchange.second);
  }
  return groups;
}

void FindStationsOnOneTray(DiagnosisContext& context, const std::set<PartIndex>& reported) {
  const FaultGraph& graph = context.graph;
  if (std::ranges::count(graph.parts(), Level::kTray, &GraphPart::level) < 2) return;
  Cause cause{.kind = Kind::kStationOnOneTray,
              .predicate = "would not outlive the loss of one tray",
              .next_step = "spread each station's cables over different trays"};
  for (PartIndex part = 0; part < graph.parts().size(); ++part) {
    if (graph.part(part).level != Level::kStation || reported.contains(part)) continue;
    const std::vector<LinkIndex>& links = graph.part(part).links;
    const std::optional<PartIndex> tray = OnlyTray(graph, part);
    const auto in_maintenance = [&](LinkIndex link) { return graph.link(link).in_maintenance; };
    if (!tray || std::ranges::all_of(links, in_maintenance)) continue;
    cause.parts.push_back(graph.Name(part));
    cause.links.insert(cause.links.end(), links.begin(), links.end());
    cause.evidence.push_back(OnOneTray(graph, part, *tray));
  }
  if (!cause.parts.empty()) context.causes.push_back(std::move(cause));
}

}  // namespace

void FindMiscabling(DiagnosisContext& context) {
  const FaultGraph& graph = context.graph;
  const std::vector<std::optional<SwitchEnd>> pattern = InferPattern(graph);
  std::vector<MisplacedCable> misplaced;
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (auto cable = AsMisplaced(link, *graph.link(link).view, pattern[link])) {
      misplaced.push_back(*std::move(cable));
    }
  }
  FindPartners(misplaced);
  PairUnconfirmed(graph, misplaced);
  AddUnplacedPartners(graph, misplaced);

  std::vector<bool> grouped(misplaced.size());
  std::vector<Group> groups;
  for (size_t first = 0; first < misplaced.size(); ++first) {
    if (grouped[first]) continue;
    const Group group = GroupOf(misplaced, first, grouped);
    const bool in_maintenance = std::ranges::all_of(
        group, [&](size_t member) { return graph.link(misplaced[member].link).in_maintenance; });
    if (!in_maintenance && (group.size() > 1 || misplaced[first].wrong_by_itself)) {
      groups.push_back(group);
    }
  }
  for (Level level : {Level::kTray, Level::kSwitch, Level::kNode, Level::kAccelerator,
                      Level::kBundle, Level::kStation}) {
    groups = FindExchanges(context, misplaced, std::move(groups), level);
  }
  std::ranges::sort(groups);
  std::set<PartIndex> stations;
  for (const Group& group : groups) Report(context, misplaced, group, stations);
  FindStationsOnOneTray(context, stations);
}

}  // namespace ualink::doctor

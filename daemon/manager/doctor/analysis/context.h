// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "daemon/manager/doctor/analysis/fault_graph.h"
#include "daemon/manager/doctor/analysis/readings.h"
#include "daemon/manager/doctor/analysis/set_cover.h"

namespace ualink::doctor {

// For a link to be heard: two of LLDP's usual periods, and some slack.
inline constexpr Duration kLldpPatience = std::chrono::seconds(75);

// A finding before it is put into words.
struct Cause {
  Kind kind;
  std::vector<NamedPart> parts;
  bool ambiguous = false;
  std::vector<LinkIndex> links;
  // Follows the parts' names, such as "is down".
  std::string predicate;
  std::vector<std::string> evidence;
  std::string next_step;
};

// What the steps of a diagnosis share.
struct Examination {
  const FaultGraph& graph;
  Time now;
  const Readings& measurements;  // By link, as is the next.
  // A known cause keeps frames from passing, so later steps learn nothing from the link.
  std::vector<bool> explained;

  std::vector<Cause> causes;
  std::vector<std::string> notes;

  bool Ignores(LinkIndex link) const { return explained[link] || graph.link(link).excused; }
  bool Names(Kind kind, const NamedPart& part) const;
  // Adds a cause with the parts and links filled in. The reference lasts until the next.
  Cause& AddFinding(Kind kind, const Blame& blame);
  void Explain(const Cause& cause);
};

}  // namespace ualink::doctor

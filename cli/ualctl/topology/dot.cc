// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/dot.h"

#include <map>
#include <set>

#include "absl/strings/str_replace.h"
#include "cli/ualctl/topology/grid.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink::ctl {
namespace {

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(ToAbsl(text), {{"\\", "\\\\"}, {"\"", "\\\""}});
}

// Graphviz has one name space, where a node and a switch could clash.
std::string NodeId(size_t node) { return fmt::format("n{}", node); }
std::string SwitchId(size_t device) { return fmt::format("s{}", device); }

std::string Vertex(const std::string& id, const Fabric::Part& part, std::string more) {
  const bool healthy = part.health == Fabric::Health::kHealthy;
  if (!healthy) more += fmt::format("\\n{}", HealthWord(part.health));
  const char* style = part.health == Fabric::Health::kDown ? ", color=red, style=dashed"
                      : healthy                            ? ""
                                                           : ", color=darkorange";
  return fmt::format("    {} [label=\"{}{}\"{}];\n", id, Escaped(part.name), more, style);
}

std::string Cluster(size_t number, std::string_view label, std::string_view vertices) {
  return fmt::format("  subgraph cluster_{} {{\n    label={};\n{}  }}\n", number, DotString(label),
                     vertices);
}

std::string NodeClusters(const Fabric& fabric) {
  std::vector<std::vector<uint32_t>> ids(fabric.nodes.size());
  std::vector<std::set<std::string>> vpods(fabric.nodes.size());
  for (const Fabric::Accelerator& one : fabric.accelerators) {
    ids[one.node].push_back(one.id.value());
    vpods[one.node].insert(one.vpod ? "vpod " + fabric.vpods[*one.vpod].name : "free");
  }
  std::map<std::string, std::string> clusters;
  for (size_t node = 0; node < fabric.nodes.size(); ++node) {
    clusters[fmt::to_string(fmt::join(vpods[node], ", "))] +=
        Vertex(NodeId(node), fabric.nodes[node], "\\naccelerators " + FormatIdList(ids[node]));
  }
  std::string text;
  size_t number = fabric.trays.size();
  for (const auto& [label, vertices] : clusters) text += Cluster(number++, label, vertices);
  return text;
}

std::string TrayClusters(const Fabric& fabric) {
  std::vector<std::string> vertices(fabric.trays.size());
  for (size_t i = 0; i < fabric.switches.size(); ++i) {
    vertices[fabric.switches[i].tray] += Vertex(SwitchId(i), fabric.switches[i], "");
  }
  std::string text;
  for (size_t i = 0; i < vertices.size(); ++i)
    text += Cluster(i, fabric.trays[i].name, vertices[i]);
  return text;
}

std::string Edges(const Fabric& fabric) {
  std::map<std::pair<size_t, size_t>, Tally> bundles;
  for (const Fabric::Link& link : fabric.links) {
    if (link.far_switch) bundles[{*link.far_switch, fabric.NodeOf(link)}].Add(link);
  }
  std::string text;
  for (const auto& [ends, tally] : bundles) {
    text += fmt::format("  {} -- {} [links={}, up={}{}];\n", SwitchId(ends.first),
                        NodeId(ends.second), tally.links, tally.up,
                        tally.up < tally.links ? ", color=red, style=dashed" : "");
  }
  return text;
}

}  // namespace

std::string DotString(std::string_view text) { return '"' + Escaped(text) + '"'; }

std::string TopologyDot(const Fabric& fabric) {
  return fmt::format(
      "graph {} {{\n  graph [ranksep=3, splines=line];\n  node [shape=box];\n"
      "  edge [color=gray];\n{}{}{}}}\n",
      DotString(fabric.domain), TrayClusters(fabric), NodeClusters(fabric), Edges(fabric));
}

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/slurm.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"
#include "common/domain/scheduler_names.h"

namespace ualink::ctl {
namespace {

constexpr std::string_view kOtherMode = "or make the rack one block with --blocks rack";

absl::Status CheckNodes(const Fabric& fabric) {
  if (fabric.nodes.empty()) {
    return absl::FailedPreconditionError(
        "no node is known yet, so Slurm would get no block; see ualctl status --wait");
  }
  for (const Fabric::Part& node : fabric.nodes) {
    if (IsValidName(node.name)) continue;
    return absl::FailedPreconditionError(
        fmt::format("node {}: Slurm cannot take this name; {}", Quoted(node.name), kNameRule));
  }
  return absl::OkStatus();
}

struct Membership {
  std::optional<size_t> vpod;
  bool has_free = false;
};

absl::StatusOr<std::vector<Membership>> MembershipOfNodes(const Fabric& fabric) {
  std::vector<Membership> nodes(fabric.nodes.size());
  for (const Fabric::Accelerator& accelerator : fabric.accelerators) {
    Membership& node = nodes[accelerator.node];
    if (!accelerator.vpod) {
      node.has_free = true;
    } else if (!node.vpod || node.vpod == accelerator.vpod) {
      node.vpod = accelerator.vpod;
    } else {
      return absl::FailedPreconditionError(fmt::format(
          "{} is split between vpods {} and {}, but a Slurm block holds whole nodes; put the node "
          "in one of them with ualctl vpod move, {}",
          fabric.nodes[accelerator.node].name, Quoted(fabric.vpods[*node.vpod].name),
          Quoted(fabric.vpods[*accelerator.vpod].name), kOtherMode));
    }
  }
  return nodes;
}

constexpr char kNeedsPlugin[] =
    "# Slurm ignores this file without TopologyPlugin=topology/block.\n";
constexpr char kNeedsPartitions[] =
    "# Only the partitions of --format slurm-partitions keep a large job in one block.\n";

std::string Comments(const SlurmTopology& topology) {
  std::string text = "# Made by ualctl topology export.\n";
  for (const std::string& caveat : topology.caveats) text += fmt::format("# Note: {}.\n", caveat);
  return text;
}

}  // namespace

void ShortenNodeNames(std::span<Fabric> racks) {
  const auto host = [](const Fabric::Part& node) {
    return node.name.substr(0, node.name.find('.'));
  };
  std::map<std::string, size_t> uses;
  for (const Fabric& rack : racks) {
    for (const Fabric::Part& node : rack.nodes) ++uses[absl::AsciiStrToLower(host(node))];
  }
  for (Fabric& rack : racks) {
    for (Fabric::Part& node : rack.nodes) {
      const bool is_address = node.name.find_first_not_of("0123456789.") == std::string::npos;
      if (!is_address && uses[absl::AsciiStrToLower(host(node))] == 1) node.name = host(node);
    }
  }
}

absl::Status CheckNamesDiffer(std::span<const Fabric> racks) {
  std::set<std::string> domains;
  std::map<std::string, const Fabric*> rack_of_node;
  for (const Fabric& rack : racks) {
    if (!domains.insert(rack.domain).second) {
      return absl::FailedPreconditionError(
          fmt::format("two contexts lead to a domain {}, so their blocks would share names; remove "
                      "one, or give each rack its own domain",
                      Quoted(rack.domain)));
    }
    for (const Fabric::Part& node : rack.nodes) {
      const Fabric* first =
          rack_of_node.emplace(absl::AsciiStrToLower(node.name), &rack).first->second;
      if (first == &rack) continue;
      return absl::FailedPreconditionError(
          fmt::format("domains {} and {} each have a node {}, and Slurm could not tell them apart; "
                      "give each node its own name",
                      Quoted(first->domain), Quoted(rack.domain), Quoted(node.name)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SlurmTopology> BlockPerVpod(const Fabric& fabric) {
  RETURN_IF_ERROR(CheckNodes(fabric));
  ASSIGN_OR_RETURN(const std::vector<Membership> nodes, MembershipOfNodes(fabric));

  std::vector<std::vector<std::string>> members(fabric.vpods.size());
  std::vector<size_t> order;  // by first node, since Slurm takes adjacent blocks to be close
  std::vector<std::string> left_out;
  std::vector<std::string> partly_free;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto [vpod, has_free] = nodes[i];
    if (vpod && members[*vpod].empty()) order.push_back(*vpod);
    (vpod ? members[*vpod] : left_out).push_back(fabric.nodes[i].name);
    if (vpod && has_free) partly_free.push_back(fabric.nodes[i].name);
  }

  SlurmTopology topology{.name = SchedulerName(fabric.domain), .block_size = nodes.size()};
  for (size_t vpod : order) {
    topology.blocks.push_back(
        {SchedulerName(fabric.domain, fabric.vpods[vpod].name), FormatHostList(members[vpod])});
    topology.block_size = std::min(topology.block_size, members[vpod].size());
  }
  if (!partly_free.empty()) {
    topology.caveats.push_back("some accelerators of " + FormatHostList(partly_free) +
                               " are in no vpod, and cannot reach the rest of their block");
  }
  if (!left_out.empty()) {
    topology.caveats.push_back("in no vpod, and so in no block: " + FormatHostList(left_out));
  }
  return topology;
}

absl::StatusOr<SlurmTopology> BlockPerRack(const Fabric& fabric) {
  RETURN_IF_ERROR(CheckNodes(fabric));
  std::vector<std::string> nodes;
  for (const Fabric::Part& node : fabric.nodes) nodes.push_back(node.name);
  const std::string name = SchedulerName(fabric.domain);
  return SlurmTopology{name, {{name, FormatHostList(nodes)}}, nodes.size(), true};
}

absl::StatusOr<SlurmTopology> JoinRacks(const std::vector<SlurmTopology>& racks) {
  SlurmTopology all{.name = racks.size() == 1 ? racks[0].name : "ualink", .block_size = SIZE_MAX};
  for (const SlurmTopology& rack : racks) {
    all.blocks.insert(all.blocks.end(), rack.blocks.begin(), rack.blocks.end());
    all.caveats.insert(all.caveats.end(), rack.caveats.begin(), rack.caveats.end());
    all.blocks_are_racks = rack.blocks_are_racks;
    if (!rack.blocks.empty()) all.block_size = std::min(all.block_size, rack.block_size);
  }
  if (!all.blocks.empty()) return all;
  return absl::FailedPreconditionError(fmt::format(
      "no vpod has members, and Slurm does not start without a block; create a vpod, {}",
      kOtherMode));
}

std::string TopologyConf(const SlurmTopology& topology) {
  std::string text = Comments(topology) + kNeedsPlugin + kNeedsPartitions;
  for (const SlurmTopology::Block& block : topology.blocks) {
    text += fmt::format("BlockName={} Nodes={}\n", block.name, block.hostlist);
  }
  return text + fmt::format("BlockSizes={}\n", topology.block_size);
}

// The quotes keep a name such as "no" or "1e3" text. No name has a character that needs an escape.
std::string TopologyYaml(const SlurmTopology& topology) {
  std::string text = Comments(topology) + kNeedsPartitions +
                     fmt::format(
                         "- topology: \"{}\"\n"
                         "  cluster_default: true\n"
                         "  block:\n"
                         "    block_sizes:\n"
                         "      - {}\n"
                         "    blocks:\n",
                         topology.name, topology.block_size);
  for (const SlurmTopology::Block& block : topology.blocks) {
    text +=
        fmt::format("      - block: \"{}\"\n        nodes: \"{}\"\n", block.name, block.hostlist);
  }
  return text;
}

std::string Partitions(const SlurmTopology& topology) {
  std::string text = Comments(topology);
  for (const SlurmTopology::Block& block : topology.blocks) {
    // In a rack each job gets a vPod of its nodes, so no two may share one.
    text += fmt::format("PartitionName={} Nodes={}{}\n", block.name, block.hostlist,
                        topology.blocks_are_racks ? " OverSubscribe=EXCLUSIVE" : "");
  }
  return text;
}

}  // namespace ualink::ctl

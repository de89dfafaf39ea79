// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

// Input for Slurm's topology/block plugin. It depends on names and membership, never on health.
struct SlurmTopology {
  struct Block {
    std::string name;
    std::string hostlist;
  };

  std::string name;
  std::vector<Block> blocks;
  size_t block_size = 0;  // the nodes in the smallest block
  bool blocks_are_racks = false;
  // What Slurm cannot be told, and its administrator should know.
  std::vector<std::string> caveats;
};

// Slurm mostly knows gpu5.example.org as gpu5. Nodes that would then share a name keep theirs.
void ShortenNodeNames(std::span<Fabric> racks);

// Slurm knows a node and a block only by its name, so no two racks may share either.
absl::Status CheckNamesDiffer(std::span<const Fabric> racks);

absl::StatusOr<SlurmTopology> BlockPerVpod(const Fabric& fabric);
absl::StatusOr<SlurmTopology> BlockPerRack(const Fabric& fabric);
// What the files below are made from: the blocks of one rack or more. There must be a block.
absl::StatusOr<SlurmTopology> JoinRacks(const std::vector<SlurmTopology>& racks);

std::string TopologyConf(const SlurmTopology& topology);
std::string TopologyYaml(const SlurmTopology& topology);
// Lines for slurm.conf, with a partition for each block. Blocks are only a preference: Slurm
// spreads a job that is larger than one over several. It never spreads a job over partitions.
std::string Partitions(const SlurmTopology& topology);

}  // namespace ualink::ctl

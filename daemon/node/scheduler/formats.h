// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace ualink {

// What schedulers are told about a node.
struct NodeFacts {
  struct Accelerator {
    std::string guid;
    std::string vpod;  // empty for none
    bool operator==(const Accelerator&) const = default;
  };

  std::string domain;
  std::string profile;
  std::map<uint32_t, Accelerator> accelerators;  // by position in the node
  bool operator==(const NodeFacts&) const = default;
};

// For Node Feature Discovery's local source.
std::string FeatureFile(const NodeFacts& node);

// For the Container Device Interface; `devices` has each GUID's device file. Gives nothing for a
// node with no device, because runtimes refuse a file without one.
std::optional<std::string> CdiFile(const NodeFacts& node,
                                   const std::map<std::string, std::string>& devices);

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "daemon/node/agent/bus_handles.h"

namespace ualink {

namespace node::v1 {
class Hello;
}  // namespace node::v1

inline constexpr char kBusName[] = "org.ualink.Node1";
inline constexpr char kBusRoot[] = "/org/ualink/Node1";

using BusValue = std::variant<bool, int32_t, uint32_t, std::string, std::vector<std::string>>;
using BusProperties = std::map<std::string, BusValue>;
using BusTree = std::map<std::string, BusProperties>;  // by path

// The node as Documentation/reference/node-agent.md says that it is published.
BusTree DescribeOnBus(const node::v1::Hello& state, bool connected);

// Read-only objects under an object manager.
class BusObjects {
 public:
  explicit BusObjects(sd_bus* bus);

  // Signals each difference from the tree before.
  void Show(const BusTree& tree);

 private:
  struct Object {
    BusProperties properties;
    BusSlot slot;
  };

  void Add(const std::string& path, const BusProperties& properties);
  void Update(const std::string& path, const BusProperties& properties);

  sd_bus* const bus_;
  BusSlot manager_;
  std::map<std::string, Object> objects_;
};

}  // namespace ualink

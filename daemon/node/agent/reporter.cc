// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/reporter.h"

#include "common/base/text.h"

namespace ualink {
namespace {

// These messages have no maps, so equal ones serialise alike.
bool Same(const google::protobuf::MessageLite& a, const google::protobuf::MessageLite& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

node::v1::Accelerator WithoutKnownPorts(const node::v1::Accelerator& now,
                                        const node::v1::Accelerator& told) {
  node::v1::Accelerator change = now;
  change.clear_ports();
  for (int i = 0; i < now.ports_size(); ++i) {
    if (i >= told.ports_size() || !Same(now.ports(i), told.ports(i))) {
      *change.add_ports() = now.ports(i);
    }
  }
  return change;
}

// A neighbour's bytes must become valid UTF-8, or the manager could not parse the message.
std::string Field(const std::string& text) { return Printable(text).substr(0, 255); }

}  // namespace

void AddNeighbors(const LldpState& lldp, std::vector<node::v1::Accelerator>& accelerators) {
  for (node::v1::Accelerator& accelerator : accelerators) {
    for (node::v1::Port& port : *accelerator.mutable_ports()) {
      auto heard = lldp.neighbors.find(port.name());
      if (heard == lldp.neighbors.end()) continue;
      for (const LldpNeighbor& neighbor : heard->second) {
        node::v1::Neighbor& out =
            port.has_neighbor() ? *port.add_other_neighbors() : *port.mutable_neighbor();
        out.set_chassis_id(Field(neighbor.chassis_id));
        out.set_port_id(Field(neighbor.port_id));
        out.set_system_name(Field(neighbor.system_name));
        out.set_management_address(Field(neighbor.management_address));
      }
    }
  }
}

node::v1::Update Reporter::Next(std::vector<node::v1::Accelerator> accelerators) {
  node::v1::Update update;
  std::map<std::string, node::v1::Accelerator> before = std::exchange(told_, {});
  for (node::v1::Accelerator& now : accelerators) {
    auto told = before.extract(now.guid());
    if (!told) {
      *update.add_accelerators() = now;
    } else if (!Same(now, told.mapped())) {
      *update.add_accelerators() = WithoutKnownPorts(now, told.mapped());
    }
    std::string guid = now.guid();
    told_.emplace(std::move(guid), std::move(now));
  }
  for (const auto& gone : before) update.add_removed(gone.first);
  return update;
}

}  // namespace ualink

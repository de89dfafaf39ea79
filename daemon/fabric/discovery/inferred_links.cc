// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/inferred_links.h"

#include <algorithm>

#include "daemon/fabric/discovery/links.h"

namespace ualink {
namespace {

// Only the switch vouches for an inferred link, and any tenant could send frames in that port's
// name. So links are inferred only where there are no tenants, and for idle nodes.
bool MayInfer(const Model& model, const Node& node) {
  const Settings& settings = model.settings;
  if (node.contact != Contact::kConnected || !node.Lacks(kLldp)) return false;
  const auto in_use = [](const auto& entry) { return entry.second->vpod || entry.second->leaving; };
  return settings.observe_only || (settings.tenants.empty() && !settings.whole_nodes &&
                                   std::ranges::none_of(node.accelerators, in_use));
}

// Where the switches' free ports have seen each name and address.
class FreePortIndex {
 public:
  explicit FreePortIndex(Model& model) {
    for (auto& [position, device] : model.switches) {
      for (auto& [name, port] : device.ports) {
        if (!device.connected() || port.far || !port.seen.carrier) continue;
        for (const Neighbor& heard : port.seen.neighbors) {
          by_name_.emplace(std::pair(heard.chassis_id, heard.port_id), &port);
        }
        if (port.seen.address) by_address_.emplace(*port.seen.address, &port);
        // Another manager's static entries are evidence. Our own would only confirm our own guess.
        if (!model.settings.observe_only) continue;
        for (const MacKey& key : port.macs) by_address_.emplace(key.mac, &port);
      }
    }
  }

  SwitchPort* Find(const Port& port) const {
    std::set<SwitchPort*> found;
    const auto add = [&](auto range) {
      for (auto one = range.first; one != range.second; ++one) found.insert(one->second);
    };
    add(by_name_.equal_range({port.accelerator->node->record->chassis_id, port.record->name}));
    if (port.seen.address) add(by_address_.equal_range(*port.seen.address));
    return found.size() == 1 && !(*found.begin())->far ? *found.begin() : nullptr;
  }

 private:
  std::multimap<std::pair<std::string, std::string>, SwitchPort*> by_name_;
  std::multimap<MacAddress, SwitchPort*> by_address_;
};

}  // namespace

void InferLinks(Model& model) {
  if (model.touched().switches.empty() && model.touched().accelerators.empty()) return;
  std::optional<FreePortIndex> free_ports;
  for (auto& [slot, node] : model.nodes) {
    if (!MayInfer(model, node)) continue;
    for (const auto& [index, accelerator] : node.accelerators) {
      for (Port& port : accelerator->ports) {
        if (port.far || !accelerator->reported || !port.seen.carrier) continue;
        if (!free_ports) free_ports.emplace(model);
        if (SwitchPort* far = free_ports->Find(port))
          Discover(model, port, *far, LinkSource::kSwitch);
      }
    }
  }
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/requests.h"

#include <algorithm>

#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/wire.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;

// JSON where possible: it takes a list entry whole, which is the only way that some targets do.
gnmi::Encoding EncodingOfSets(const gnmi::CapabilityResponse& capabilities) {
  constexpr gnmi::Encoding kPreferred[] = {gnmi::JSON_IETF, gnmi::JSON, gnmi::PROTO};
  const auto* found = std::ranges::find_first_of(kPreferred, capabilities.supported_encodings(),
                                                 std::equal_to<int>());
  return found != std::end(kPreferred) ? *found : gnmi::JSON_IETF;
}

// Adds operations to a Set, in the best encoding that the target supports.
class SetBuilder {
 public:
  SetBuilder(const gnmi::CapabilityResponse& capabilities, gnmi::SetRequest& request)
      : encoding_(EncodingOfSets(capabilities)), request_(request) {}

  // `top` names the list entry or container above the fields.
  void Delete(std::string_view top, oc::Field field, const oc::Keys& keys) {
    oc::EncodePath(oc::Enclosing({oc::LeavesOf(field).front(), keys}, top),
                   *request_.add_delete_());
  }

  void Replace(std::string_view top, std::span<const oc::LeafValue> leaves) {
    oc::EncodeUpdates(oc::Enclosing(leaves.front().location, top), leaves, encoding_,
                      *request_.mutable_replace());
  }

  // Without `top`, there is one leaf, and the path leads to it.
  void Update(std::optional<std::string_view> top, std::span<const oc::LeafValue> leaves) {
    if (leaves.empty()) return;
    const oc::Location& first = leaves.front().location;
    oc::EncodeUpdates(top ? oc::Enclosing(first, *top) : first, leaves, encoding_,
                      *request_.mutable_update());
  }

 private:
  const gnmi::Encoding encoding_;
  gnmi::SetRequest& request_;
};

uint64_t Number(VlanId vlan) { return vlan.value(); }

// MACs, then memberships, then VLANs: a target may refuse to delete what is still referred to.
void AddRemovals(std::string_view instance, const TableDelta& delta, SetBuilder& set) {
  for (const auto& [key, port] : delta.static_macs) {
    if (!port) set.Delete("entry", kMacPort, oc::MacKeys(instance, key));
  }
  for (const auto& [port, vlan] : delta.access_vlans) {
    if (!vlan) set.Delete("config", kAccessVlan, {port});
  }
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name) set.Delete("vlan", kVlanId, oc::VlanKeys(instance, vlan));
  }
}

void AddLeaves(oc::Field field, const oc::Keys& keys, const oc::Value& value,
               std::vector<oc::LeafValue>& leaves) {
  for (const oc::Node* node : oc::LeavesOf(field)) {
    if (node->leaf->writable) leaves.push_back({{node, keys}, value});
  }
}

std::vector<oc::LeafValue> VlanLeaves(std::string_view instance, VlanId vlan,
                                      std::string_view name) {
  std::vector<oc::LeafValue> leaves;
  AddLeaves(kVlanId, oc::VlanKeys(instance, vlan), Number(vlan), leaves);
  AddLeaves(kVlanName, oc::VlanKeys(instance, vlan), std::string(name), leaves);
  return leaves;
}

// One update for all ports and one for all MACs, since a path costs both ends more than its value.
// A trunk's other leaves exist only while its mode is TRUNK.
void AddMembers(std::string_view instance, const TableDelta& delta, SetBuilder& set) {
  std::vector<oc::LeafValue> leaves;
  leaves.reserve(std::max(2 * delta.access_vlans.size(), 5 * delta.static_macs.size()));
  for (const auto& [port, vlan] : delta.access_vlans) {
    if (!vlan) continue;
    const oc::Keys keys = {port};
    AddLeaves(kInterfaceMode, keys, "ACCESS", leaves);
    AddLeaves(kAccessVlan, keys, Number(*vlan), leaves);
  }
  set.Update("interfaces", leaves);

  leaves.clear();
  for (const auto& [key, port] : delta.static_macs) {
    if (!port) continue;
    const oc::Keys keys = oc::MacKeys(instance, key);
    AddLeaves(kMacAddress, keys, std::string(keys[1]), leaves);
    AddLeaves(kMacVlan, keys, Number(key.vlan), leaves);
    AddLeaves(kMacPort, keys, *port, leaves);
  }
  set.Update("entries", leaves);
}

}  // namespace

void FillSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
             const TableDelta& delta, gnmi::SetRequest& request) {
  SetBuilder set(capabilities, request);
  AddRemovals(instance, delta, set);
  for (const auto& [vlan, name] : delta.vlans) {
    if (name) set.Replace("vlan", VlanLeaves(instance, vlan, *name));
  }
  for (const auto& [vlan, slots] : delta.reduce_slots) {
    std::vector<oc::LeafValue> leaves;
    AddLeaves(kReduceSlots, oc::VlanKeys(instance, vlan), uint64_t{slots}, leaves);
    set.Update(std::nullopt, leaves);
  }
  AddMembers(instance, delta, set);
}

void FillSuspendedVlan(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                       VlanId vlan, gnmi::SetRequest& request) {
  std::vector<oc::LeafValue> leaves =
      VlanLeaves(instance, vlan, fmt::format("{}{}", kSuspendedPrefix, vlan));
  AddLeaves(kVlanStatus, oc::VlanKeys(instance, vlan), "SUSPENDED", leaves);
  SetBuilder(capabilities, request).Replace("vlan", leaves);
}

void FillNoLearning(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                    gnmi::SetRequest& request) {
  std::vector<oc::LeafValue> leaves;
  AddLeaves(kMacLearning, {instance}, false, leaves);
  SetBuilder(capabilities, request).Update(std::nullopt, leaves);
}

}  // namespace ualink::openconfig

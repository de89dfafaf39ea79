// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/openconfig/requests.h"

#include <algorithm>

#include "daemon/gnmi/keys.h"
#include "daemon/gnmi/wire.h"
#include "daemon/manager/openconfig/mirror.h"

namespace ualink::openconfig {
namespace {

using enum oc::Field;

// gNMI requires JSON of every target.
gnmi::Encoding FirstSupported(const gnmi::CapabilityResponse& capabilities,
                              std::initializer_list<gnmi::Encoding> preferred) {
  const auto* found = std::ranges::find_first_of(preferred, capabilities.supported_encodings(),
                                                 std::equal_to<int>());
  return found != preferred.end() ? *found : gnmi::JSON;
}

class SetBuilder {
 public:
  // JSON where possible: it takes a list entry whole, which is the only way that some targets do.
  explicit SetBuilder(const gnmi::CapabilityResponse& capabilities)
      : encoding_(FirstSupported(capabilities, {gnmi::JSON_IETF, gnmi::JSON, gnmi::PROTO})) {}

  // `top` names the list entry or container above the fields.
  void Delete(std::string_view top, oc::Field field, const oc::Keys& keys) {
    oc::EncodePath(oc::Enclosing({oc::LeavesOf(field).front(), keys}, top),
                   *request_.add_delete_());
  }

  void Replace(std::string_view top, const oc::Keys& keys,
               std::initializer_list<std::pair<oc::Field, oc::Value>> values) {
    const std::vector<oc::Reading> leaves = WritableLeaves(keys, values);
    oc::EncodeUpdates(oc::Enclosing(leaves.front().location, top), leaves, encoding_,
                      *request_.mutable_replace());
  }

  void Update(oc::Field field, const oc::Keys& keys, const oc::Value& value) {
    const std::vector<oc::Reading> leaves = WritableLeaves(keys, {{field, value}});
    oc::EncodeUpdates(leaves.front().location, leaves, encoding_, *request_.mutable_update());
  }

  gnmi::SetRequest Build() && { return std::move(request_); }

 private:
  static std::vector<oc::Reading> WritableLeaves(
      const oc::Keys& keys, std::initializer_list<std::pair<oc::Field, oc::Value>> values) {
    std::vector<oc::Reading> leaves;
    for (const auto& [field, value] : values) {
      for (const oc::Node* node : oc::LeavesOf(field)) {
        if (node->leaf->writable) leaves.push_back({{node, keys}, value});
      }
    }
    return leaves;
  }

  const gnmi::Encoding encoding_;
  gnmi::SetRequest request_;
};

uint64_t Number(VlanId vlan) { return vlan.value(); }

// From the inside out, for a target that checks references at each step.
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

void AddGrants(std::string_view instance, const TableDelta& delta, SetBuilder& set) {
  bool adds_vlan = false;
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name) continue;
    set.Replace("vlan", oc::VlanKeys(instance, vlan),
                {{kVlanId, Number(vlan)}, {kVlanName, *name}});
    adds_vlan = true;
  }
  for (const auto& [port, vlan] : delta.access_vlans) {
    if (!vlan) continue;
    set.Replace("config", {port}, {{kInterfaceMode, "ACCESS"}, {kAccessVlan, Number(*vlan)}});
  }
  for (const auto& [key, port] : delta.static_macs) {
    if (!port) continue;
    const oc::Keys keys = oc::MacKeys(instance, key);
    set.Replace("entry", keys,
                {{kMacAddress, keys[1]}, {kMacVlan, Number(key.vlan)}, {kMacPort, *port}});
  }
  // A switch that learns would let one member draw another's frames to itself.
  if (adds_vlan) set.Update(kMacLearning, {std::string(instance)}, false);
}

}  // namespace

gnmi::SubscribeRequest MakeSubscription(const gnmi::CapabilityResponse& capabilities) {
  const bool has_own_model = std::ranges::any_of(
      capabilities.supported_models(),
      [](const gnmi::ModelData& model) { return model.name() == oc::kOwnModel; });
  gnmi::SubscribeRequest request;
  gnmi::SubscriptionList& list = *request.mutable_subscribe();
  list.set_mode(gnmi::SubscriptionList::STREAM);
  list.set_encoding(FirstSupported(capabilities, {gnmi::PROTO, gnmi::JSON_IETF}));
  for (const oc::Node* leaf : WatchedLeaves()) {
    if (leaf->module == oc::kOwnModel && !has_own_model) continue;
    gnmi::Subscription& subscription = *list.add_subscription();
    subscription.set_mode(gnmi::ON_CHANGE);
    oc::EncodePath(oc::Location{leaf, oc::Keys(leaf->key_count, std::string(oc::kAnyKey))},
                   *subscription.mutable_path());
  }
  return request;
}

gnmi::SetRequest MakeSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
                         const TableDelta& delta) {
  SetBuilder set(capabilities);
  AddRemovals(instance, delta, set);
  AddGrants(instance, delta, set);
  return std::move(set).Build();
}

}  // namespace ualink::openconfig

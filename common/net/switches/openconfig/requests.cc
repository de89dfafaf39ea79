// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/requests.h"

#include <algorithm>

#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/openconfig/mirror.h"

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

// Adds operations to a Set, in the best encoding that the target supports.
class SetBuilder {
 public:
  // JSON where possible: it takes a list entry whole, which is the only way that some targets do.
  SetBuilder(const gnmi::CapabilityResponse& capabilities, gnmi::SetRequest& request)
      : encoding_(FirstSupported(capabilities, {gnmi::JSON_IETF, gnmi::JSON, gnmi::PROTO})),
        request_(request) {}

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

void AddVlans(std::string_view instance, const TableDelta& delta, bool stop_learning,
              SetBuilder& set) {
  bool adds_vlan = false;
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name) continue;
    std::vector<oc::LeafValue> leaves;
    AddLeaves(kVlanId, oc::VlanKeys(instance, vlan), Number(vlan), leaves);
    AddLeaves(kVlanName, oc::VlanKeys(instance, vlan), *name, leaves);
    set.Replace("vlan", leaves);
    adds_vlan = true;
  }
  if (!adds_vlan || !stop_learning) return;
  // A switch that learns would let one member draw another's frames to itself.
  std::vector<oc::LeafValue> learning;
  AddLeaves(kMacLearning, {instance}, false, learning);
  set.Update(std::nullopt, learning);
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

gnmi::SubscribeRequest SubscribeTo(std::span<const oc::Node* const> nodes,
                                   gnmi::SubscriptionList::Mode mode,
                                   const gnmi::CapabilityResponse& capabilities) {
  gnmi::SubscribeRequest request;
  gnmi::SubscriptionList& list = *request.mutable_subscribe();
  list.set_mode(mode);
  list.set_encoding(FirstSupported(capabilities, {gnmi::PROTO, gnmi::JSON_IETF}));
  for (const oc::Node* node : nodes) {
    gnmi::Subscription& subscription = *list.add_subscription();
    if (mode == gnmi::SubscriptionList::STREAM) subscription.set_mode(gnmi::ON_CHANGE);
    oc::EncodePath(oc::Location{node, oc::Keys::Any(node->key_count)},
                   *subscription.mutable_path());
  }
  return request;
}

bool IsInScope(const oc::Node& node, SubscriptionScope scope, bool has_own_model) {
  if (node.module == oc::kOwnModel && !has_own_model) return false;
  const oc::Field field = node.leaf->field;
  if (field == kMacPort && node.leaf->writable) return scope != SubscriptionScope::kNoAddresses;
  // From ualswitchd these would only repeat every static entry, and say that it does not learn.
  if (field == kMacPort || field == kMacLearning) {
    return scope == SubscriptionScope::kEverything && !has_own_model;
  }
  return scope == SubscriptionScope::kEverything || (field != kMacType && field != kObserveOnly);
}

}  // namespace

bool HasOwnModel(const gnmi::CapabilityResponse& capabilities) {
  return std::ranges::any_of(capabilities.supported_models(), [](const gnmi::ModelData& model) {
    return model.name() == oc::kOwnModel;
  });
}

gnmi::SubscribeRequest MakeSubscription(const gnmi::CapabilityResponse& capabilities,
                                        SubscriptionScope scope) {
  std::vector<const oc::Node*> leaves;
  for (const oc::Node* leaf : WatchedLeaves()) {
    if (IsInScope(*leaf, scope, HasOwnModel(capabilities))) leaves.push_back(leaf);
  }
  return SubscribeTo(leaves, gnmi::SubscriptionList::STREAM, capabilities);
}

gnmi::SubscribeRequest MakeTermQuery(const gnmi::CapabilityResponse& capabilities) {
  return SubscribeTo(oc::LeavesOf(kElectionIdHigh), gnmi::SubscriptionList::ONCE, capabilities);
}

gnmi::SubscribeRequest MakeCounterQuery(const gnmi::CapabilityResponse& capabilities) {
  const oc::Node* counters = oc::LeavesOf(kInOctets).back()->parent;
  return SubscribeTo({&counters, 1}, gnmi::SubscriptionList::ONCE, capabilities);
}

void FillSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
             const TableDelta& delta, bool stop_learning, gnmi::SetRequest& request) {
  SetBuilder set(capabilities, request);
  AddRemovals(instance, delta, set);
  AddVlans(instance, delta, stop_learning, set);
  AddMembers(instance, delta, set);
}

}  // namespace ualink::openconfig

// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"

namespace ualink::oc {
namespace {

constexpr std::array<Model, 7> kModels = {{
    {"openconfig-interfaces", "OpenConfig working group", "3.8.1"},
    {"openconfig-if-ethernet", "OpenConfig working group", "2.18.0"},
    {"openconfig-vlan", "OpenConfig working group", "3.2.2"},
    {"openconfig-lldp", "OpenConfig working group", "1.1.0"},
    {"openconfig-network-instance", "OpenConfig working group", "4.7.0"},
    {"openconfig-system", "OpenConfig working group", "3.1.0"},
    {kOwnModel, "The ualink project", "1.2.0"},
}};

// Which leaves show a field, below the node that holds it.
enum class Placement : uint8_t { kState, kConfigAndState, kKeyAndState, kKeyConfigAndState };

struct Row {
  Field field;
  std::string_view name;
  Type type;
  Placement placement = Placement::kState;
  std::string_view identity_module = {};
};

// Builds the tree of nodes, and indexes its leaves by field.
class Schema {
 public:
  Schema() {
    AddSystem();
    AddInterfaces();
    AddLldp();
    AddNetworkInstances();
  }

  const Node& root() const { return root_; }
  std::span<const Node* const> leaves(Field field) const { return leaves_[Index(field)]; }
  std::optional<size_t> repeated_key(Field field) const { return repeated_key_[Index(field)]; }

 private:
  using enum Field;
  using enum Placement;
  using enum Type;

  static size_t Index(Field field) { return static_cast<size_t>(field); }

  void AddSystem() {
    Add(Make(root_, "openconfig-system:system"), {{kHostname, "hostname", kString},
                                                  {kSoftwareVersion, "software-version", kString},
                                                  {kBootTime, "boot-time", kUint64}});
    Add(Make(root_, "ualink-switch:ualink"), {{kDomain, "domain", kString},
                                              {kProfile, "profile", kString},
                                              {kTray, "tray", kUint16},
                                              {kSlot, "slot", kUint16},
                                              {kElectionIdHigh, "election-id-high", kUint64},
                                              {kElectionIdLow, "election-id-low", kUint64},
                                              {kObserveOnly, "observe-only", kBool},
                                              {kEngineSlots, "engine-slots", kUint16}});
  }

  void AddInterfaces() {
    Node& port = Make(root_, "openconfig-interfaces:interfaces/interface[name=*]");
    Add(port, {{kPortName, "name", kString, kKeyConfigAndState},
               {kPortType, "type", kIdentity, kConfigAndState, "iana-if-type"},
               {kEnabled, "enabled", kBool, kConfigAndState},
               {kMtu, "mtu", kUint16, kConfigAndState},
               {kAdminStatus, "admin-status", kString},
               {kOperStatus, "oper-status", kString},
               {kLastChange, "last-change", kUint64},
               {kInOctets, "counters/in-octets", kUint64},
               {kInPackets, "counters/in-pkts", kUint64},
               {kInErrors, "counters/in-errors", kUint64},
               {kInDiscards, "counters/in-discards", kUint64},
               {kInFcsErrors, "counters/in-fcs-errors", kUint64},
               {kOutOctets, "counters/out-octets", kUint64},
               {kOutPackets, "counters/out-pkts", kUint64},
               {kOutErrors, "counters/out-errors", kUint64},
               {kOutDiscards, "counters/out-discards", kUint64},
               {kLinkTransitions, "counters/link-transitions", kUint64}});
    Add(Make(port, "openconfig-if-ethernet:ethernet/openconfig-vlan:switched-vlan"),
        {{kInterfaceMode, "interface-mode", kString, kConfigAndState},
         {kAccessVlan, "access-vlan", kUint16, kConfigAndState},
         {kNativeVlan, "native-vlan", kUint16, kConfigAndState},
         {kTrunkVlans, "trunk-vlans", kVlanList, kConfigAndState}});
  }

  void AddLldp() {
    Node& lldp = Make(root_, "openconfig-lldp:lldp");
    Add(lldp, {{kChassisId, "chassis-id", kString}});
    Node& port = Make(lldp, "interfaces/interface[name=*]");
    Add(port, {{kLldpPortName, "name", kString, kKeyConfigAndState}});
    Add(Make(port, "neighbors/neighbor[id=*]"), {{kNeighborId, "id", kString, kKeyAndState},
                                                 {kNeighborChassisId, "chassis-id", kString},
                                                 {kNeighborPortId, "port-id", kString},
                                                 {kNeighborSystemName, "system-name", kString}});
  }

  void AddNetworkInstances() {
    Node& instance =
        Make(root_, "openconfig-network-instance:network-instances/network-instance[name=*]");
    Add(instance,
        {{kInstanceName, "name", kString, kKeyConfigAndState},
         {kInstanceType, "type", kIdentity, kConfigAndState, "openconfig-network-instance-types"}});
    Add(Make(instance, "fdb"), {{kMacLearning, "mac-learning", kBool, kConfigAndState}});
    Add(Make(instance, "vlans/vlan[vlan-id=*]"),
        {{kVlanId, "vlan-id", kUint16, kKeyConfigAndState},
         {kVlanName, "name", kString, kConfigAndState},
         {kVlanStatus, "status", kString, kConfigAndState},
         {kReduceSlots, "ualink-switch:reduce-slots", kUint16, kConfigAndState}});
    Node& entry = Make(instance, "fdb/mac-table/entries/entry[mac-address=*][vlan=*]");
    Add(entry, {{kMacAddress, "mac-address", kString, kKeyConfigAndState},
                {kMacVlan, "vlan", kUint16, kKeyConfigAndState},
                {kMacType, "entry-type", kString}});
    Add(Make(entry, "interface/interface-ref"),
        {{kMacPort, "interface", kString, kConfigAndState}});
  }

  void Add(Node& holder, std::initializer_list<Row> rows) {
    for (const Row& row : rows) {
      const bool configurable =
          row.placement == kConfigAndState || row.placement == kKeyConfigAndState;
      if (row.placement == kKeyAndState || row.placement == kKeyConfigAndState) {
        AddLeaf(holder, row, configurable);
        const auto keys_from_end =
            holder.key_names.end() - std::ranges::find(holder.key_names, row.name);
        repeated_key_[Index(row.field)] = holder.key_count - keys_from_end;
      }
      if (configurable) AddLeaf(Make(holder, "config"), row, true);
      AddLeaf(Make(holder, "state"), row, false);
    }
  }

  void AddLeaf(Node& parent, const Row& row, bool writable) {
    Node& node = Make(parent, row.name);
    node.leaf = Leaf{row.field, row.type, writable, row.identity_module};
    leaves_[Index(row.field)].push_back(&node);
  }

  static Node& Make(Node& from, std::string_view relative_path) {
    const Path path = *ParsePath(relative_path);
    Node* node = &from;
    for (const PathElement& element : path) node = &MakeChild(*node, element);
    return *node;
  }

  static Node& MakeChild(Node& parent, const PathElement& element) {
    const std::string_view name = WithoutModule(element.name);
    const auto known = std::ranges::find(parent.children, name, &Node::name);
    if (known != parent.children.end()) return *known;

    Node& child = parent.children.emplace_back();
    child.name = name;
    child.module =
        name == element.name ? parent.module : element.name.substr(0, element.name.find(':'));
    for (const auto& key : element.keys) child.key_names.push_back(key.first);
    child.key_count = parent.key_count + child.key_names.size();
    child.parent = &parent;
    return child;
  }

  Node root_;
  std::array<std::vector<const Node*>, kFieldCount> leaves_;
  std::array<std::optional<size_t>, kFieldCount> repeated_key_;
};

const Schema& TheSchema() {
  static const Schema schema;
  return schema;
}

// Moves `at` down to `child`. False if `element` has a key that `child` lacks.
bool Descend(Location& at, const Node& child, const PathElement& element) {
  for (const auto& key : element.keys) {
    if (std::ranges::count(child.key_names, key.first) == 0) return false;
  }
  at.node = &child;
  for (const std::string& name : child.key_names) {
    std::string_view value = kAnyKey;
    for (const auto& key : element.keys) {
      if (key.first == name) value = key.second;
    }
    at.keys.push_back(CanonicalKey(name, std::string(value)));
  }
  return true;
}

void AddSubtree(const Location& top, std::vector<Location>& found) {
  found.push_back(top);
  for (const Node& child : top.node->children) {
    AddSubtree({&child, top.keys.Resized(child.key_count)}, found);
  }
}

// Replaces each location by those below it that `element` names.
void Advance(std::vector<Location>& found, const PathElement& element) {
  // A path without wildcards needs no second vector, and the manager matches a million of those.
  const Node* only_child = found.size() == 1 ? found[0].node->Child(element.name) : nullptr;
  if (only_child != nullptr) {
    if (!Descend(found[0], *only_child, element)) found.clear();
    return;
  }
  const std::vector<Location> from = std::exchange(found, {});
  if (element.name == "...") {
    for (const Location& location : from) AddSubtree(location, found);
    // Subtrees overlap, and without this each "..." would multiply the work.
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return;
  }
  const std::string_view name = WithoutModule(element.name);
  for (const Location& location : from) {
    for (const Node& child : location.node->children) {
      if (name != "*" && name != child.name) continue;
      if (Location at = location; Descend(at, child, element)) found.push_back(std::move(at));
    }
  }
}

}  // namespace

const Node* Node::Child(std::string_view child_name) const {
  for (const Node& child : children) {
    if (child.name == child_name) return &child;
  }
  const auto child = std::ranges::find(children, WithoutModule(child_name), &Node::name);
  return child == children.end() ? nullptr : &*child;
}

bool Node::IsAtOrAbove(const Node& below) const {
  const Node* node = &below;
  while (node != nullptr && node != this) node = node->parent;
  return node == this;
}

std::span<const Model> Models() { return kModels; }
const Node& Root() { return TheSchema().root(); }
std::span<const Node* const> LeavesOf(Field field) { return TheSchema().leaves(field); }
std::optional<size_t> KeyRepeatedBy(Field field) { return TheSchema().repeated_key(field); }

std::vector<Location> Match(const Path& path) {
  std::span<const PathElement> elements = path;
  // A node already stands for everything below it.
  while (!elements.empty() && elements.back().name == "...") {
    elements = elements.first(elements.size() - 1);
  }
  std::vector<Location> found = {{&Root(), {}}};
  for (const PathElement& element : elements) Advance(found, element);
  return found;
}

std::vector<Location> LeavesUnder(const Location& location) {
  std::vector<Location> found;
  AddSubtree(location, found);
  std::erase_if(found, [](const Location& below) { return !below.node->leaf; });
  return found;
}

Location Enclosing(const Location& location, std::string_view name) {
  Location above = location;
  do {
    above.node = above.node->parent;
  } while (above.node->name != name);
  above.keys = location.keys.Resized(above.node->key_count);
  return above;
}

Path PathOf(const Location& location) {
  Path path;
  for (const Node* node = location.node; node->parent != nullptr; node = node->parent) {
    PathElement& element = path.emplace_back(PathElement{node->name, {}});
    size_t index = node->parent->key_count;
    for (const std::string& key : node->key_names) {
      element.keys.emplace_back(key, location.keys[index++]);
    }
  }
  std::ranges::reverse(path);
  return path;
}

std::string CanonicalKey(std::string_view key_name, std::string value) {
  if (key_name == "mac-address") absl::AsciiStrToLower(&value);
  return value;
}

}  // namespace ualink::oc

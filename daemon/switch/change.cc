// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/change.h"

#include <algorithm>
#include <array>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/value.h"

namespace ualink::switchd {
namespace {

using enum oc::Field;
using oc::Field;
using oc::InvalidAt;
using oc::Keys;

constexpr uint64_t kMinMtu = 68 + oc::kEthernetHeaderBytes;

absl::Status Unsupported(const oc::Location& at, std::string_view problem) {
  return absl::UnimplementedError(InvalidAt(at, problem).message());
}

bool Equals(const oc::Value& value, std::string_view key) {
  const auto* number = std::get_if<uint64_t>(&value);
  return number != nullptr ? std::to_string(*number) == key : std::get<std::string>(value) == key;
}

bool IsHostAddress(MacAddress mac) { return mac.value() != 0 && (mac.value() >> 40 & 1) == 0; }

absl::Status CheckKeys(const oc::Tree& current, const oc::Location& at) {
  const Field field = at.node->leaf->field;
  if (field < kInstanceName) {
    if (current.Find(kPortName, at.keys) != nullptr) return absl::OkStatus();
    return absl::NotFoundError(
        fmt::format("port {} does not exist; get /interfaces for the list", Quoted(at.keys[0])));
  }
  if (at.keys[0] != oc::kDefaultInstance) {
    return Unsupported(at, fmt::format("the only network instance is {}", oc::kDefaultInstance));
  }
  if (field >= kVlanId && !oc::ParseVlan(at.keys.back())) {
    return InvalidAt(at, "a VLAN ID is a number from 1 to 4094");
  }
  if (field >= kMacAddress && !IsHostAddress(oc::ParseMac(at.keys[1]).value_or(MacAddress()))) {
    return InvalidAt(at, "give a unicast MAC address, such as 02:55:00:01:00:0a");
  }
  return absl::OkStatus();
}

absl::Status CheckValue(const oc::Tree& current, const oc::Location& at, const oc::Value& value) {
  const Field field = at.node->leaf->field;
  if (const auto key = oc::KeyRepeatedBy(field); key && !Equals(value, at.keys[*key])) {
    return InvalidAt(at, "the value must equal the key in the path");
  }
  switch (field) {
    case kPortType:
    case kInstanceType:
    case kMacLearning:
      if (value == *current.Find(field, at.keys)) break;
      return Unsupported(at, "this cannot be changed; leave it out");
    case kInterfaceMode:
      if (std::get<std::string>(value) == "ACCESS") break;
      [[fallthrough]];
    case kNativeVlan:
    case kTrunkVlans:
      return Unsupported(at, "only access ports can be configured; use access-vlan");
    case kVlanStatus:
      return Unsupported(at, "a VLAN cannot be suspended; leave it out");
    case kAccessVlan:
      if (oc::ToVlan(std::get<uint64_t>(value))) break;
      return InvalidAt(at, "a VLAN ID is a number from 1 to 4094");
    case kMtu:
      if (std::get<uint64_t>(value) >= kMinMtu) break;
      return InvalidAt(at, fmt::format("the least MTU is {}, with the Ethernet header", kMinMtu));
    case kVlanName: {
      const auto& name = std::get<std::string>(value);
      if (name.size() <= kMaxVlanNameBytes && name == Printable(name)) break;
      return InvalidAt(
          at, fmt::format("a name is at most {} printable ASCII characters", kMaxVlanNameBytes));
    }
    default:
      break;
  }
  return absl::OkStatus();
}

// The configuration as it would be after the operations so far.
class Candidate {
 public:
  explicit Candidate(const oc::Tree& current) : current_(current) {}

  absl::Status Clear(const oc::Location& top) {
    for (const oc::Location& at : oc::LeavesUnder(top)) {
      if (!at.node->leaf->writable) continue;
      const Field field = at.node->leaf->field;
      Edits& edits = EditsOf(field);
      oc::ForEachMatching(edits, at.keys, [](auto& edit) { edit.second = nullptr; });
      const auto cleared = current_.Select(field, at.keys);
      RETURN_IF_ERROR(CountLeaves(1 + cleared.size()));
      for (const auto* entry : cleared) edits[entry->first] = nullptr;
    }
    return absl::OkStatus();
  }

  // `reading` must outlive the candidate.
  absl::Status Write(const oc::LeafValue& reading) {
    const auto& [at, value] = reading;
    if (!at.node->leaf->writable) return InvalidAt(at, "this is read-only; write under config");
    RETURN_IF_ERROR(CountLeaves(1));
    // The leaves of one entry come together, so check its keys once. Equal keys alone do not mean
    // the same entry: a port may have the name of a network instance.
    const bool of_port = at.node->leaf->field < kInstanceName;
    if (checked_ == nullptr || *checked_ != at.keys || checked_port_ != of_port) {
      RETURN_IF_ERROR(CheckKeys(current_, at));
    }
    checked_ = &at.keys;
    checked_port_ = of_port;
    RETURN_IF_ERROR(CheckValue(current_, at, *value));
    Edits& edits = EditsOf(at.node->leaf->field);
    edits.insert_or_assign(edits.end(), at.keys, &*value);
    return absl::OkStatus();
  }

  absl::StatusOr<Change> ToChange() {
    Change change;
    for (const Keys* keys : Touched({kEnabled})) {
      change.enabled[PortOf(*keys)] = Get<bool>(kEnabled, *keys).value_or(true);
    }
    for (const Keys* keys : Touched({kMtu})) AddMtu(*keys, change);
    for (const Keys* keys : Touched({kInterfaceMode, kAccessVlan, kNativeVlan, kTrunkVlans})) {
      RETURN_IF_ERROR(AddAccessVlan(*keys, change));
    }
    for (const Keys* keys : Touched({kVlanId, kVlanName})) AddVlan(*keys, change);
    for (const Keys* keys : Touched({kReduceSlots})) RETURN_IF_ERROR(AddGrant(*keys, change));
    for (const Keys* keys : Touched({kMacAddress, kMacVlan, kMacPort})) {
      RETURN_IF_ERROR(AddMac(*keys, change));
    }
    return change;
  }

 private:
  // Null for a leaf that was cleared.
  using Edits = std::map<Keys, const oc::Value*>;

  static std::string PortOf(const Keys& keys) { return std::string(keys[0]); }
  Edits& EditsOf(Field field) { return edits_[static_cast<size_t>(field)]; }

  // Each entry in which one of the fields was written or cleared, once.
  std::vector<const Keys*> Touched(std::initializer_list<Field> fields) {
    std::vector<const Keys*> entries;
    const auto keys_of = [](const Keys* keys) -> const Keys& { return *keys; };
    for (const Field field : fields) {
      const auto earlier = std::ssize(entries);
      for (const auto& edit : EditsOf(field)) entries.push_back(&edit.first);
      std::ranges::inplace_merge(entries, entries.begin() + earlier, {}, keys_of);
      entries.erase(std::ranges::unique(entries, {}, keys_of).begin(), entries.end());
    }
    return entries;
  }

  template <typename T>
  std::optional<T> Get(Field field, const Keys& keys) const {
    const Edits& edits = edits_[static_cast<size_t>(field)];
    const auto edit = edits.find(keys);
    if (edit == edits.end()) return current_.Get<T>(field, keys);
    return edit->second != nullptr ? std::optional(std::get<T>(*edit->second)) : std::nullopt;
  }

  absl::Status CountLeaves(size_t leaves) {
    leaf_count_ += leaves;
    if (leaf_count_ <= kMaxLeavesPerSet) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        fmt::format("a Set may touch at most {} leaves; split it", kMaxLeavesPerSet));
  }

  // The MTU has no default to return to, so deleting it leaves it alone.
  void AddMtu(const Keys& keys, Change& change) const {
    const std::optional<uint64_t> mtu = Get<uint64_t>(kMtu, keys);
    if (mtu && mtu != current_.Get<uint64_t>(kMtu, keys)) {
      change.mtus[PortOf(keys)] = *mtu - oc::kEthernetHeaderBytes;
    }
  }

  absl::Status AddAccessVlan(const Keys& keys, Change& change) const {
    if (Get<std::string>(kInterfaceMode, keys) == "TRUNK") {
      return absl::FailedPreconditionError(fmt::format(
          "port {} was made a trunk by hand; set its interface-mode to ACCESS as well", keys[0]));
    }
    change.tables.access_vlans[PortOf(keys)] =
        oc::ToVlan(Get<uint64_t>(kAccessVlan, keys).value_or(0));
    return absl::OkStatus();
  }

  void AddVlan(const Keys& keys, Change& change) const {
    std::optional<std::string> name = Get<std::string>(kVlanName, keys);
    if (!name && Get<uint64_t>(kVlanId, keys)) name = "";
    change.tables.vlans[*oc::ParseVlan(keys[1])] = name;
  }

  absl::Status AddGrant(const Keys& keys, Change& change) const {
    const auto slots = static_cast<uint16_t>(Get<uint64_t>(kReduceSlots, keys).value_or(0));
    if (slots != 0 && !Get<std::string>(kVlanName, keys)) {
      return absl::FailedPreconditionError(
          fmt::format("VLAN {} has no name, so it can have no reduce-slots; name it", keys[1]));
    }
    change.tables.reduce_slots[*oc::ParseVlan(keys[1])] = slots;
    return absl::OkStatus();
  }

  absl::Status AddMac(const Keys& keys, Change& change) const {
    const std::optional<std::string> port = Get<std::string>(kMacPort, keys);
    if (!port && (Get<std::string>(kMacAddress, keys) || Get<uint64_t>(kMacVlan, keys))) {
      return absl::InvalidArgumentError(fmt::format(
          "MAC {} in VLAN {} has no port; set interface/interface-ref/config/interface, or delete "
          "the whole entry",
          keys[1], keys[2]));
    }
    change.tables.static_macs[*oc::ParseMacKeys(keys)] = port;
    return absl::OkStatus();
  }

  const oc::Tree& current_;
  std::array<Edits, oc::kFieldCount> edits_;
  const Keys* checked_ = nullptr;
  bool checked_port_ = false;
  size_t leaf_count_ = 0;
};

}  // namespace

absl::StatusOr<Change> Interpret(const oc::Tree& current, std::span<const Operation> operations) {
  Candidate candidate(current);
  for (const Operation& operation : operations) {
    for (const oc::Location& top : operation.clear) RETURN_IF_ERROR(candidate.Clear(top));
    for (const oc::LeafValue& reading : operation.write) RETURN_IF_ERROR(candidate.Write(reading));
  }
  return candidate.ToChange();
}

}  // namespace ualink::switchd

// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/health.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/value.h"
#include "common/net/gnmi/wire.h"
#include "common/net/switches/gnmi/readings.h"
#include "common/net/switches/openconfig/mirror.h"

namespace ualink::openconfig {
namespace {

// These are not in the schema that the manager shares with ualswitchd, which has none of them.
#define PORT "/interfaces/interface"
#define PART "/components/component"
#define LANE PART "/transceiver/physical-channels/channel"
constexpr std::string_view kPortsModule = PORT "/state/transceiver";
constexpr std::string_view kPortsLanes = PORT "/state/physical-channel";
constexpr std::string_view kPortCorrected = PORT "/ethernet/state/counters/fec-corrected-blocks";
constexpr std::string_view kPortLost = PORT "/ethernet/state/counters/fec-uncorrectable-blocks";
constexpr std::string_view kPartType = PART "/state/type";
constexpr std::string_view kPartSerial = PART "/state/serial-no";
constexpr std::string_view kPartNumber = PART "/state/part-no";
constexpr std::string_view kPartTemperature = PART "/state/temperature/instant";
constexpr std::string_view kModuleSerial = PART "/transceiver/state/serial-no";
constexpr std::string_view kModuleNumber = PART "/transceiver/state/vendor-part";
constexpr std::string_view kModuleCorrected = PART "/transceiver/state/fec-corrected-blocks";
constexpr std::string_view kModuleLost = PART "/transceiver/state/fec-uncorrectable-blocks";
constexpr std::string_view kModuleBits = PART "/transceiver/state/fec-corrected-bits";
constexpr std::string_view kModuleErrorRate = PART "/transceiver/state/pre-fec-ber/instant";
constexpr std::string_view kModuleRxPower = PART "/transceiver/state/input-power/instant";
constexpr std::string_view kModuleTxPower = PART "/transceiver/state/output-power/instant";
constexpr std::string_view kLaneRxPower = LANE "/state/input-power/instant";
constexpr std::string_view kLaneTxPower = LANE "/state/output-power/instant";
#undef PORT
#undef PART
#undef LANE

constexpr std::string_view kHealthLeaves[] = {
    kPortsModule, kPortsLanes,      kPortCorrected, kPortLost,      kPartType,        kPartSerial,
    kPartNumber,  kPartTemperature, kModuleSerial,  kModuleNumber,  kModuleCorrected, kModuleLost,
    kModuleBits,  kModuleErrorRate, kModuleRxPower, kModuleTxPower, kLaneRxPower,     kLaneTxPower};

// The key of the list with this name. Empty if it is not a list.
std::string KeyNameOf(std::string_view element) {
  if (element == "channel") return "index";
  return element == "interface" || element == "component" ? "name" : "";
}

std::string ScalarText(const gnmi::TypedValue& value) {
  if (value.has_uint_val()) return fmt::to_string(value.uint_val());
  if (value.has_int_val()) return fmt::to_string(value.int_val());
  if (value.has_double_val()) return fmt::to_string(value.double_val());
  if (value.has_float_val()) return fmt::to_string(value.float_val());
  if (value.has_decimal_val()) {
    return fmt::format("{}e-{}", value.decimal_val().digits(), value.decimal_val().precision());
  }
  return value.string_val();
}

std::string ScalarText(const nlohmann::json& json) {
  if (json.is_number()) return json.dump();
  return json.is_string() ? json.get<std::string>() : "";
}

// The values of those leaves as text, however the target encodes and groups them.
class HealthValues {
 public:
  struct Item {
    std::string lane;
    std::string text;
  };
  // By the port or the component. A leaf-list has several, and so has a leaf of each lane.
  using Items = std::multimap<std::string, Item>;

  // What is ill-formed is skipped.
  absl::Status Take(const gnmi::Notification& notification) {
    for (const gnmi::Update& update : notification.update()) {
      const absl::StatusOr<oc::Path> path = oc::DecodePath(notification.prefix(), update.path());
      if (!path.ok()) continue;
      Place at;
      for (const oc::PathElement& element : *path) {
        at = at.Below(element.name);
        if (!element.keys.empty()) at.SetKey(element.keys.front().second);
      }
      TakeValue(at, update.val());
    }
    if (count_ <= kMaxValues) return absl::OkStatus();
    return absl::ResourceExhaustedError(fmt::format("it has more than {} values", kMaxValues));
  }

  const Items& All(std::string_view leaf) { return leaves_[leaf]; }
  auto Of(std::string_view leaf, const std::string& name) {
    const auto [first, last] = All(leaf).equal_range(name);
    return std::ranges::subrange(first, last);
  }
  // Empty if there is none.
  std::string Text(std::string_view leaf, const std::string& name) {
    const auto items = Of(leaf, name);
    return items.empty() ? "" : items.front().second.text;
  }

 private:
  struct Place {
    std::string path;
    std::string name;
    std::string lane;

    std::string_view element() const { return std::string_view(path).substr(path.rfind('/') + 1); }
    Place Below(std::string_view child) const {
      return {fmt::format("{}/{}", path, oc::WithoutModule(child)), name, lane};
    }
    void SetKey(const std::string& key) {
      (element() == "channel" ? lane : name) = key.substr(0, oc::kMaxKeyBytes);
    }
  };

  void TakeValue(const Place& at, const gnmi::TypedValue& value) {
    if (value.has_json_val() || value.has_json_ietf_val()) {
      const auto json = nlohmann::json::parse(
          value.has_json_val() ? value.json_val() : value.json_ietf_val(), nullptr, false);
      // Some targets wrap a value in an object with the node's own name.
      const bool wrapped = json.is_object() && json.size() == 1 &&
                           oc::WithoutModule(json.begin().key()) == at.element();
      TakeJson(at, wrapped ? json.front() : json);
    } else if (value.has_leaflist_val()) {
      for (const auto& element : value.leaflist_val().element()) Add(at, ScalarText(element));
    } else {
      Add(at, ScalarText(value));
    }
  }

  // Follows only the way to a wanted leaf, which bounds the depth.
  void TakeJson(const Place& at, const nlohmann::json& json) {
    if (std::ranges::none_of(kHealthLeaves, [&](auto leaf) { return leaf.starts_with(at.path); })) {
      return;
    }
    if (!json.is_array()) return TakeEntry(at, json);
    for (const nlohmann::json& entry : json) TakeEntry(at, entry);
  }

  void TakeEntry(Place at, const nlohmann::json& json) {
    if (!json.is_object()) return Add(at, ScalarText(json));
    const std::string key = KeyNameOf(at.element());
    for (const auto& member : json.items()) {
      if (!key.empty() && oc::WithoutModule(member.key()) == key) {
        at.SetKey(ScalarText(member.value()));
      }
    }
    for (const auto& member : json.items()) TakeJson(at.Below(member.key()), member.value());
  }

  void Add(const Place& at, const std::string& text) {
    const auto* leaf = std::ranges::find(kHealthLeaves, at.path);
    if (leaf == std::end(kHealthLeaves) || ++count_ > kMaxValues) return;
    leaves_[*leaf].emplace(at.name, Item{at.lane, text.substr(0, oc::kMaxKeyBytes)});
  }

  std::map<std::string_view, Items> leaves_;
  size_t count_ = 0;
};

// Of the module's lanes that the port uses, which are all of them unless it names some.
std::optional<float> WeakestLane(HealthValues& values, const std::string& port,
                                 std::string_view of_lane, std::string_view of_module) {
  const std::string module = values.Text(kPortsModule, port);
  std::set<std::string> used;
  for (const auto& [name, item] : values.Of(kPortsLanes, port)) used.insert(item.text);
  std::optional<float> weakest;
  for (const auto& [name, item] : values.Of(of_lane, module)) {
    if (used.empty() || used.contains(item.lane)) {
      switches::KeepLowest(weakest, switches::ParsePower(item.text));
    }
  }
  return weakest ? weakest : switches::ParsePower(values.Text(of_module, module));
}

PortHealth HealthOfPort(HealthValues& values, const std::string& port) {
  const std::string module = values.Text(kPortsModule, port);
  const auto label = [&](std::string_view of_module, std::string_view of_part) {
    const std::string text = switches::ParseLabel(values.Text(of_module, module));
    return text.empty() ? switches::ParseLabel(values.Text(of_part, module)) : text;
  };
  const auto count = [&](std::string_view of_port, std::string_view of_module) {
    const std::optional<uint64_t> own = oc::ParseNumber(values.Text(of_port, port));
    return own ? own : oc::ParseNumber(values.Text(of_module, module));
  };
  return {.module = {label(kModuleSerial, kPartSerial), label(kModuleNumber, kPartNumber)},
          .temperature_c = switches::ParseReading(values.Text(kPartTemperature, module)),
          .rx_power_dbm = WeakestLane(values, port, kLaneRxPower, kModuleRxPower),
          .tx_power_dbm = WeakestLane(values, port, kLaneTxPower, kModuleTxPower),
          .corrected_blocks = count(kPortCorrected, kModuleCorrected),
          .uncorrectable_blocks = count(kPortLost, kModuleLost),
          .corrected_bits = oc::ParseNumber(values.Text(kModuleBits, module)),
          .pre_fec_ber = switches::ParseReading(values.Text(kModuleErrorRate, module))};
}

DeviceHealth HealthOfChassis(HealthValues& values) {
  DeviceHealth chassis;
  for (const auto& [name, type] : values.All(kPartType)) {
    if (oc::WithoutModule(type.text) != "CHASSIS") continue;
    chassis.identity = {switches::ParseLabel(values.Text(kPartSerial, name)),
                        switches::ParseLabel(values.Text(kPartNumber, name))};
  }
  for (const auto& [name, item] : values.All(kPartTemperature)) {
    if (oc::WithoutModule(values.Text(kPartType, name)) == "TRANSCEIVER") continue;
    switches::KeepHighest(chassis.temperature_c, switches::ParseReading(item.text));
  }
  return chassis;
}

}  // namespace

HealthReader::HealthReader(OnceReader& reader) : reader_(reader) {
  for (const std::string_view leaf : kHealthLeaves) {
    for (oc::PathElement& element : paths_.emplace_back(*oc::ParsePath(leaf))) {
      const std::string key = KeyNameOf(element.name);
      if (!key.empty()) element.keys.emplace_back(key, oc::kAnyKey);
    }
  }
}

absl::Status HealthReader::Read(SwitchHealth& health) {
  if (paths_.empty()) return absl::OkStatus();
  HealthValues values;
  const auto take = std::bind_front(&HealthValues::Take, &values);
  if (const absl::Status status = reader_.Read(paths_, take); switches::IsRefusal(status)) {
    std::vector<oc::Path> served;
    for (const oc::Path& path : paths_) {
      const absl::Status alone = reader_.Read({&path, 1}, take);
      if (switches::IsRefusal(alone)) continue;
      RETURN_IF_ERROR(alone);
      served.push_back(path);
    }
    paths_ = std::move(served);
  } else {
    RETURN_IF_ERROR(status);
  }
  health.chassis = HealthOfChassis(values);
  for (auto& [name, port] : health.ports) port = HealthOfPort(values, name);
  return absl::OkStatus();
}

}  // namespace ualink::openconfig

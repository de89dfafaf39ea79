// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/api/objects.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace ualink::dra {
namespace {

constexpr char kDevicePrefix[] = "accelerator-";

int64_t NumberAt(const Json& object, std::initializer_list<const char*> keys) {
  const Json& value = At(object, keys);
  return value.is_number_integer() ? value.get<int64_t>() : 0;
}

bool IsOurs(const Json& entry) { return TextAt(entry, {"driver"}) == kDriver; }

DeviceStatus ReadDeviceStatus(const Json& entry) {
  DeviceStatus status;
  for (const Json& condition : At(entry, {"conditions"})) {
    status.conditions[TextAt(condition, {"type"})] = {TextAt(condition, {"status"}) == "True",
                                                      TextAt(condition, {"reason"}),
                                                      TextAt(condition, {"message"})};
  }
  for (const auto& item : At(entry, {"data"}).items()) {
    status.data[item.key()] = TextAt(item.value(), {});
  }
  return status;
}

}  // namespace

Metadata::Metadata(const Json& object)
    : name_space(TextAt(object, {"metadata", "namespace"})),
      name(TextAt(object, {"metadata", "name"})),
      uid(TextAt(object, {"metadata", "uid"})),
      created(TextAt(object, {"metadata", "creationTimestamp"})),
      version(std::strtoull(TextAt(object, {"metadata", "resourceVersion"}).c_str(), nullptr, 10)),
      deleting(!At(object, {"metadata", "deletionTimestamp"}).is_null()) {}

bool DeviceStatus::Holds(const std::string& type) const {
  const auto found = conditions.find(type);
  return found != conditions.end() && found->second.holds;
}

std::string DeviceStatus::Data(const std::string& key) const {
  const auto found = data.find(key);
  return found == data.end() ? "" : found->second;
}

std::string DeviceName(uint32_t id) { return kDevicePrefix + std::to_string(id); }

std::optional<uint32_t> AcceleratorIdOf(const std::string& device_name) {
  absl::string_view rest = device_name;
  uint32_t id = 0;
  if (absl::ConsumePrefix(&rest, kDevicePrefix) && absl::SimpleAtoi(rest, &id)) return id;
  return std::nullopt;
}

Claim::Claim(const Json& object)
    : Metadata(object), all_device_statuses(At(object, {"status", "devices"})) {
  for (const Json& request : At(object, {"spec", "devices", "requests"})) {
    ++requests;
    const std::string device_class = TextAt(request, {"exactly", "deviceClassName"});
    if (device_class == kVpodClass) vpod_request = TextAt(request, {"name"});
    // Of alternatives, the scheduler tries the first one first.
    const Json& choices = At(request, {"firstAvailable"});
    const Json& wish =
        choices.is_array() && !choices.empty() ? choices[0] : At(request, {"exactly"});
    if (TextAt(wish, {"deviceClassName"}) != kAcceleratorClass) continue;
    wants_whole_node |= TextAt(wish, {"allocationMode"}) == "All";
    accelerators_requested += std::clamp<int64_t>(NumberAt(wish, {"count"}), 1, 1024);
  }
  for (const Json& config : At(object, {"spec", "devices", "config"})) {
    if (IsOurs(At(config, {"opaque"}))) parameters.push_back(At(config, {"opaque", "parameters"}));
  }
  for (const Json& result : At(object, {"status", "allocation", "devices", "results"})) {
    // With admin access a monitor asks for a device that stays somebody else's.
    if (!IsOurs(result) || At(result, {"adminAccess"}) == true) continue;
    Device device{TextAt(result, {"request"}), TextAt(result, {"pool"}),
                  TextAt(result, {"device"})};
    for (const Json& entry : all_device_statuses) {
      if (IsOurs(entry) && entry["pool"] == device.pool && entry["device"] == device.name) {
        device.status = ReadDeviceStatus(entry);
      }
    }
    devices.push_back(std::move(device));
  }
  for (const Json& user : At(object, {"status", "reservedFor"})) {
    reserved_for.insert(TextAt(user, {"uid"}));
  }
}

std::string Claim::Path() const {
  return fmt::format("{}/namespaces/{}/resourceclaims/{}", kResourceApi, name_space, name);
}

Pod::Pod(const Json& object)
    : Metadata(object),
      node(TextAt(object, {"spec", "nodeName"})),
      phase(TextAt(object, {"status", "phase"})) {
  for (const Json& reference : At(object, {"metadata", "ownerReferences"})) {
    if (At(reference, {"controller"}) == true) owner = TextAt(reference, {"uid"});
  }
  for (const Json& reference : At(object, {"spec", "resourceClaims"})) {
    std::string claim = TextAt(reference, {"resourceClaimName"});
    for (const Json& made : At(object, {"status", "resourceClaimStatuses"})) {
      if (made["name"] == reference["name"]) claim = TextAt(made, {"resourceClaimName"});
    }
    claims.push_back(std::move(claim));
  }
}

bool Pod::IsRelevant(const Json& object) { return !At(object, {"spec", "resourceClaims"}).empty(); }

Json Offer::ToDevice() const {
  Json attributes;
  attributes["id"]["int"] = id;
  attributes["index"]["int"] = index;
  attributes["stations"]["int"] = stations;
  attributes["bandwidthPercent"]["int"] = bandwidth_percent;
  attributes["guid"]["string"] = guid;
  attributes["rack"]["string"] = rack;
  return {{"name", DeviceName(id)}, {"attributes", attributes}};
}

Slice::Slice(const Json& object)
    : Metadata(object),
      node(TextAt(object, {"spec", "nodeName"})),
      generation(NumberAt(object, {"spec", "pool", "generation"})) {
  for (const Json& device : At(object, {"spec", "devices"})) {
    const auto number = [&](const char* name) {
      return static_cast<uint32_t>(NumberAt(device, {"attributes", name, "int"}));
    };
    offers.push_back({number("id"), number("index"), number("stations"), number("bandwidthPercent"),
                      TextAt(device, {"attributes", "guid", "string"}),
                      TextAt(device, {"attributes", "rack", "string"})});
  }
}

std::string SliceCollection(const std::string& node) {
  return fmt::format("{}/resourceslices?fieldSelector=spec.driver%3D{}{}", kResourceApi, kDriver,
                     node.empty() ? "" : ",spec.nodeName%3D" + node);
}

}  // namespace ualink::dra

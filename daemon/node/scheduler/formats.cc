// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/scheduler/formats.h"

#include <nlohmann/json.hpp>
#include <set>

#include "common/base/text.h"
#include "common/domain/scheduler_names.h"

namespace ualink {

std::string FeatureFile(const NodeFacts& node) {
  std::set<std::string> vpods;
  for (const auto& [index, accelerator] : node.accelerators) {
    // The name is read back from the device, where another program may have put anything.
    vpods.insert(IsValidName(accelerator.vpod) ? accelerator.vpod : "");
  }
  const bool has_free = vpods.erase("") > 0;
  const char* membership = vpods.empty()      ? "none"
                           : vpods.size() > 1 ? "split"
                           : has_free         ? "partial"
                                              : "whole";

  std::string text = "# Kept current by ualnoded.\n";
  const auto label = [&](std::string_view key, const auto& value) {
    text += fmt::format("{}={}\n", key, value);
  };
  label("feature.node.kubernetes.io/ualink.accelerators", node.accelerators.size());
  label("feature.node.kubernetes.io/ualink.profile", node.profile);
  label("feature.node.kubernetes.io/ualink.membership", membership);
  if (!node.accelerators.empty()) {
    label("accelerator.topograph.run/domain", SchedulerName(node.domain));
  }
  if (vpods.size() == 1) {
    label("accelerator.topograph.run/sub-domain", SchedulerName(node.domain, *vpods.begin()));
  }
  return text;
}

std::optional<std::string> CdiFile(const NodeFacts& node,
                                   const std::map<std::string, std::string>& devices) {
  using Json = nlohmann::ordered_json;
  Json spec;
  spec["cdiVersion"] = "0.5.0";  // the first in which a name may start with a digit
  spec["kind"] = "ualink/accelerator";
  const auto add = [&](const std::string& name, const Json& files) {
    Json& device = spec["devices"].emplace_back();
    device["name"] = name;
    device["containerEdits"]["deviceNodes"] = files;
  };
  Json all;
  for (const auto& [index, accelerator] : node.accelerators) {
    const auto device = devices.find(accelerator.guid);
    if (device == devices.end()) continue;
    // Not the link by GUID: runtimes do not follow links, and libualink looks for the kernel's
    // name.
    Json files;
    files.emplace_back()["path"] = device->second;
    add(std::to_string(index), files);
    add(accelerator.guid, files);
    all.push_back(files.front());
  }
  if (all.empty()) return std::nullopt;
  add("all", all);
  return spec.dump(2) + '\n';
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/inventory.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace ualink {
namespace {

// The result has no tab or line feed.
PartIdentity Cleaned(const PartIdentity& identity) {
  const auto clean = [](std::string_view label) {
    return Printable(label.substr(0, Inventory::kMaxLabelBytes))
        .substr(0, Inventory::kMaxLabelBytes);
  };
  return {clean(identity.serial), clean(identity.part_number)};
}

}  // namespace

PartIdentity Inventory::Device(PartId part) const {
  const auto found = devices_.find(part);
  return found == devices_.end() ? PartIdentity() : found->second;
}

void Inventory::SetDevice(PartId part, const PartIdentity& identity) {
  if (identity == PartIdentity()) return ForgetDevice(part);
  devices_[part] = Cleaned(identity);
}

PartIdentity Inventory::Module(PartId link, LinkSide side) const {
  const auto found = modules_.find({AcceleratorId(link.major), side});
  if (found == modules_.end()) return {};
  size_t port = 0;
  for (const absl::string_view line : absl::StrSplit(*found->second, '\n')) {
    if (port++ != link.minor) continue;
    const std::pair<std::string, std::string> labels = absl::StrSplit(line, '\t');
    return {labels.first, labels.second};
  }
  return {};
}

bool Inventory::SetModule(PartId link, LinkSide side, const PartIdentity& identity) {
  const PartIdentity before = Module(link, side), now = Cleaned(identity);
  if (before == now) return false;
  std::shared_ptr<const std::string>& packed = modules_[{AcceleratorId(link.major), side}];
  std::vector<absl::string_view> lines;
  if (packed) lines = absl::StrSplit(*packed, '\n');
  // StrJoin would give an empty view's null pointer to memcpy.
  lines.resize(std::max<size_t>(lines.size(), link.minor + 1), "");
  const std::string line = now.serial + '\t' + now.part_number;
  lines[link.minor] = line;
  packed = std::make_shared<const std::string>(absl::StrJoin(lines, "\n"));
  return !before.serial.empty() && !now.serial.empty() && before.serial != now.serial;
}

}  // namespace ualink

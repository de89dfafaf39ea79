// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "common/domain/measurement.h"
#include "daemon/fabric/model/part_id.h"

namespace ualink {

enum class LinkSide { kNode, kSwitch };
inline constexpr std::array kLinkSides = {LinkSide::kNode, LinkSide::kSwitch};

// The serial and part numbers that devices have reported. A copy shares those of the links, and so
// is cheap.
class Inventory {
 public:
  static constexpr size_t kMaxLabelBytes = 64;

  bool empty() const { return devices_.empty() && modules_.empty(); }

  // Of a node, an accelerator or a switch.
  PartIdentity Device(PartId part) const;
  void SetDevice(PartId part, const PartIdentity& identity);

  // Of the transceiver or plug at one end of a link.
  PartIdentity Module(PartId link, LinkSide side) const;
  // Returns whether it has replaced another.
  bool SetModule(PartId link, LinkSide side, const PartIdentity& identity);

  void ForgetDevice(PartId part) { devices_.erase(part); }
  void ForgetModules(AcceleratorId id, LinkSide side) { modules_.erase({id, side}); }

 private:
  std::map<PartId, PartIdentity> devices_;
  // A line for each port, of serial number, tab and part number. Strings of their own would take
  // three times the memory.
  std::map<std::pair<AcceleratorId, LinkSide>, std::shared_ptr<const std::string>> modules_;
};

}  // namespace ualink

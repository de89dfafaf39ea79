// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/doctor/analysis/finding.h"
#include "daemon/manager/telemetry/inventory.h"

namespace ualink::doctor {

// Indices into a FaultGraph. Each link is also the part with the same index.
using LinkIndex = uint32_t;
using PartIndex = uint32_t;

struct GraphLink {
  const AcceleratorView* accelerator;
  const LinkView* view;
  uint16_t port;
  // It is drained, or its node announced a shutdown, so its failures are not reported.
  bool in_maintenance;
  // By level. A link whose far end is unknown is in no switch and no tray.
  std::array<std::optional<PartIndex>, kLevels> parts;

  PartId id() const { return PartId::Link(accelerator->id, port); }
  std::optional<PartIndex> In(Level level) const { return parts[static_cast<size_t>(level)]; }
};

struct GraphPart {
  Level level;
  std::vector<LinkIndex> links;  // Ascending, and never empty.
};

// The fault domains of a rack: its links, and every part (station, accelerator, bundle, node,
// switch, tray) whose failure would take some of them down.
class FaultGraph {
 public:
  explicit FaultGraph(const Snapshot& snapshot);

  const Snapshot& snapshot() const { return snapshot_; }
  const std::vector<GraphLink>& links() const { return links_; }
  const std::vector<GraphPart>& parts() const { return parts_; }
  const GraphLink& link(LinkIndex index) const { return links_[index]; }
  const GraphPart& part(PartIndex index) const { return parts_[index]; }

  bool Contains(PartIndex part, LinkIndex link) const {
    return links_[link].In(parts_[part].level) == part;
  }
  // The peer's link on the same plane as `near`.
  std::optional<LinkIndex> FindFarLink(LinkIndex near, AcceleratorId peer) const;
  const NodeView& NodeOf(LinkIndex link) const;
  // Null if the far end is unknown.
  const SwitchView* SwitchOf(LinkIndex link) const;

  NamedPart Name(PartIndex part) const;
  // Such as "tray0-sw1 swp7".
  std::string DescribeSwitchEnd(const SwitchEnd& end) const;
  // That, or such as "node3 a0p7". The switch's end must be known.
  std::string DescribeEnd(LinkIndex link, LinkSide side) const;
  // Such as "node3 a0p7 to tray0-sw1 swp7".
  std::string DescribeCable(LinkIndex link) const;

 private:
  void AddLinkToPart(LinkIndex link, Level level, std::optional<PartIndex>& part);

  const Snapshot& snapshot_;
  std::vector<GraphLink> links_;
  std::vector<GraphPart> parts_;
  std::array<std::optional<LinkIndex>, kMaxAccelerators> first_links_;
};

}  // namespace ualink::doctor

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/doctor/analysis/finding.h"

namespace ualink::doctor {

// Places in a chart. Each link is also the part of the same number.
using LinkIndex = uint32_t;
using PartIndex = uint32_t;

struct ChartLink {
  const AcceleratorView* accelerator;
  const LinkView* view;
  uint16_t port;
  // It is drained, or its node announced a shutdown. What fails on it is nobody's fault.
  bool excused;
  // By level. A link whose far end is unknown is in no switch and no tray.
  std::array<std::optional<PartIndex>, kLevels> parts;

  std::optional<PartIndex> In(Level level) const { return parts[static_cast<size_t>(level)]; }
};

struct ChartPart {
  Level level;
  std::vector<LinkIndex> links;  // Ascending, and never empty.
};

// A snapshot's links, and every part that could take some of them with it when it fails.
class FaultGraph {
 public:
  explicit FaultGraph(const Snapshot& snapshot);

  const Snapshot& snapshot() const { return snapshot_; }
  const std::vector<ChartLink>& links() const { return links_; }
  const std::vector<ChartPart>& parts() const { return parts_; }
  const ChartLink& link(LinkIndex index) const { return links_[index]; }
  const ChartPart& part(PartIndex index) const { return parts_[index]; }

  bool Holds(PartIndex part, LinkIndex link) const {
    return links_[link].In(parts_[part].level) == part;
  }
  // The peer's link on the same plane as `near`.
  std::optional<LinkIndex> FindFarLink(LinkIndex near, AcceleratorId peer) const;
  const NodeView& NodeOf(LinkIndex link) const;
  // Null if the far end is unknown.
  const SwitchView* SwitchOf(LinkIndex link) const;

  NamedPart Name(PartIndex part) const;
  // Such as "tray0-sw1 swp7".
  std::string Place(const SwitchEnd& end) const;
  // Such as "node3 a0p7 to tray0-sw1 swp7".
  std::string Ends(LinkIndex link) const;

 private:
  void Join(LinkIndex link, Level level, std::optional<PartIndex>& part);

  const Snapshot& snapshot_;
  std::vector<ChartLink> links_;
  std::vector<ChartPart> parts_;
  std::array<std::optional<LinkIndex>, kMaxAccelerators> first_links_;
};

}  // namespace ualink::doctor

// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/parts.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/text.h"

namespace ualink::lab {
namespace {

int AcceleratorOf(const Rack& rack, const Rack::Cable& cable) {
  return cable.node * rack.accelerators_per_node + cable.accelerator;
}

struct Member {
  std::string whole;
  Part part;
};

// What a cable belongs to, of one kind.
Member MemberOf(const Rack& rack, const std::string& kind, const Rack::Cable& cable) {
  if (kind == "link") return {LinkPart(rack, cable), LinkPart(rack, cable)};
  if (kind == "station") {
    return {fmt::format("{}/{}", AcceleratorOf(rack, cable), cable.port / rack.ports_per_station),
            LinkPart(rack, cable)};
  }
  if (kind == "node") return {Rack::NodeName(cable.node), Rack::NodeName(cable.node)};
  Part its_switch = rack.SwitchName(cable.switch_index);
  if (kind == "tray") return {Rack::TrayName(rack.TrayOf(cable.switch_index)), its_switch};
  return {kind == "switch" ? its_switch : "", its_switch};
}

}  // namespace

Part LinkPart(const Rack& rack, const Rack::Cable& cable) {
  return fmt::format("{}/{}", AcceleratorOf(rack, cable), cable.port);
}

absl::StatusOr<std::vector<Part>> FindParts(const Rack& rack, const std::string& kind,
                                            const std::string& name) {
  std::vector<Part> parts;
  for (const Rack::Cable& cable : rack.Cables()) {
    Member member = MemberOf(rack, kind, cable);
    if (member.whole == absl::AsciiStrToLower(name) &&
        std::find(parts.begin(), parts.end(), member.part) == parts.end()) {
      parts.push_back(member.part);
    }
  }
  if (!parts.empty()) return parts;
  if (kind == "all") return absl::InvalidArgumentError("\"all\" takes no name; leave it out");
  Rack::Cable last = {.node = rack.nodes - 1,
                      .accelerator = rack.accelerators_per_node - 1,
                      .port = rack.ports_per_accelerator() - 1,
                      .switch_index = rack.switches() - 1};
  return absl::NotFoundError(fmt::format("the rack has no {} {}; name one from {} to {}", kind,
                                         Quoted(name), MemberOf(rack, kind, {}).whole,
                                         MemberOf(rack, kind, last).whole));
}

}  // namespace ualink::lab

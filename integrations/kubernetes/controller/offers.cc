// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/offers.h"

#include <algorithm>

namespace ualink::dra {
namespace {

std::vector<Offer> OffersOf(const Rack& rack, const fabric::Node& node, const Vpods& vpods) {
  std::vector<Offer> offers;
  for (const uint32_t id : node.accelerators()) {
    const fabric::Accelerator* accelerator = rack.FindAccelerator(id);
    if (!accelerator || !IsFit(*accelerator) || vpods.IsForeign(rack, *accelerator)) continue;
    offers.push_back({
        .id = id,
        .index = accelerator->index(),
        .stations = accelerator->stations().up(),
        .bandwidth_percent =
            100 * accelerator->working_links() / std::max(accelerator->links().total(), 1U),
        .guid = accelerator->guid(),
        .rack = rack.name(),
    });
  }
  return offers;
}

}  // namespace

absl::Status PublishOffers(Cluster& cluster, const Objects<Slice>& slices, const Racks& racks,
                           const Vpods& vpods) {
  absl::Status amiss;
  for (const auto& slice : slices) {
    std::vector<const Rack*> homes;
    bool all_answer = true;
    for (const Rack& rack : racks) {
      all_answer &= rack.contact().ok();
      if (rack.FindNode(slice->node) != nullptr) homes.push_back(&rack);
    }
    if (homes.size() > 1) {
      amiss.Update(absl::FailedPreconditionError(
          fmt::format("node {} may be in rack {} or in {}, so it offers nothing; rename it, or set "
                      "node_prefix",
                      slice->node, homes[0]->name(), homes[1]->name())));
    }
    if (homes.size() == 1 && homes[0]->contact().ok()) {
      cluster.SetOffers(*slice, OffersOf(*homes[0], *homes[0]->FindNode(slice->node), vpods));
    } else if (homes.size() > 1 || all_answer) {
      cluster.SetOffers(*slice, {});
    }
  }
  return amiss;
}

}  // namespace ualink::dra

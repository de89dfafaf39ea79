// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/carrier_log.h"

#include <algorithm>

namespace ualink {
namespace {

constexpr Duration kQuiet = std::chrono::seconds(2);
constexpr Duration kLongestBurst = std::chrono::seconds(10);

using LinkId = std::pair<AcceleratorId, size_t>;

void Gather(Model& model, LinkId link, CarrierChange change) {
  CarrierBurst& burst = model.carrier_burst;
  if (burst.links.empty()) burst.began = model.now;
  const auto [entry, is_first] = burst.links.insert_or_assign(link, change);
  if (!is_first && change == CarrierChange::kGained) entry->second = CarrierChange::kRegained;
  burst.deadline = model.After(std::min(kQuiet, burst.began + kLongestBurst - model.now));
}

// The link may have been forgotten since it changed.
const Switch* FarSwitch(const Model& model, LinkId link) {
  const auto found = model.accelerators.find(link.first);
  if (found == model.accelerators.end()) return nullptr;
  const std::vector<Port>& ports = found->second.ports;
  const SwitchPort* far = link.second < ports.size() ? ports[link.second].far : nullptr;
  return far ? far->owner : nullptr;
}

// Takes out the links of each switch that has all of its own here, and names those switches, or
// their tray if it has no other.
std::vector<std::string> TakeWholeParts(const Model& model, std::vector<LinkId>& links) {
  std::map<const Switch*, int> counts;
  for (LinkId link : links) ++counts[FarSwitch(model, link)];
  const auto whole = [&](const Switch* device) {
    return device && counts[device] > 1 && counts[device] == device->link_count.total;
  };
  std::set<uint16_t> partial_trays;
  for (const auto& [position, device] : model.switches) {
    if (!whole(&device)) partial_trays.insert(position.tray);
  }
  std::vector<std::string> names;
  for (const auto& [position, device] : model.switches) {
    if (!whole(&device)) continue;
    const std::string name =
        partial_trays.contains(position.tray) ? device.record.name : TrayName(position.tray);
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  std::erase_if(links, [&](LinkId link) { return whole(FarSwitch(model, link)); });
  return names;
}

void ReportKind(const Model& model, CarrierChange change, EventKind kind, const char* what) {
  std::vector<LinkId> links;
  for (const auto& [link, latest] : model.carrier_burst.links) {
    if (latest == change) links.push_back(link);
  }
  const bool bad = change != CarrierChange::kGained;
  const size_t count = links.size();
  if (const std::vector<std::string> parts = TakeWholeParts(model, links); !parts.empty()) {
    model.effects.Report(
        {kind, bad,
         fmt::format("all {} links of {} {}", count - links.size(), fmt::join(parts, ", "), what)});
  }
  if (links.empty()) return;
  const std::string more = links.size() > 1 ? fmt::format(" and {} more", links.size() - 1) : "";
  model.effects.Report(
      {kind, bad, fmt::format("link {}/{}{} {}", links[0].first, links[0].second, more, what)});
}

}  // namespace

void GatherCarrierChanges(Model& model, const Snapshot& before, const Snapshot& after) {
  for (AcceleratorId id : model.touched.accelerators) {
    if (!before.accelerators.contains(id) || !after.accelerators.contains(id)) continue;
    const std::vector<LinkView>& old_links = before.accelerators.at(id)->links;
    const std::vector<LinkView>& links = after.accelerators.at(id)->links;
    if (old_links.size() != links.size()) continue;
    for (size_t port = 0; port < links.size(); ++port) {
      const bool was_down = old_links[port].state == LinkState::kDown;
      const bool is_down = links[port].state == LinkState::kDown;
      if (was_down == is_down || links[port].state == LinkState::kUnknown) continue;
      Gather(model, {id, port}, is_down ? CarrierChange::kLost : CarrierChange::kGained);
    }
  }
}

void ReportCarrierChangesIfDue(Model& model) {
  if (!model.Due(model.carrier_burst.deadline)) return;
  ReportKind(model, CarrierChange::kLost, EventKind::kLinksDown, "lost carrier");
  ReportKind(model, CarrierChange::kRegained, EventKind::kLinksFlapped,
             "lost carrier and regained it");
  ReportKind(model, CarrierChange::kGained, EventKind::kLinksUp, "gained carrier");
  model.carrier_burst = {};
}

}  // namespace ualink

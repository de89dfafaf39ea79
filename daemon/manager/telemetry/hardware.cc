// SPDX-License-Identifier: Apache-2.0
// ListHardware: what devices have reported of their parts' health, from the hub.
#include "common/base/status_macros.h"
#include "daemon/manager/api/pager.h"
#include "daemon/manager/api/queries.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink {
namespace {

// The other lists have the errors for a part that does not exist.
absl::Status CheckFilters(const Snapshot& snapshot, const tpb::ListHardwareRequest& request) {
  if (request.has_port() && !request.has_accelerator())
    return Refuse(Reason::kInvalidRequest, "a port is one of an accelerator; give both");
  if (request.has_port()) {
    api::GetLinkRequest one;
    one.set_accelerator(request.accelerator());
    one.set_port(request.port());
    RETURN_IF_ERROR(Query(snapshot, one).status());
  }
  api::ListLinksRequest links;
  links.set_page_size(1);
  if (request.has_accelerator()) links.set_accelerator(request.accelerator());
  links.set_node(request.node());
  links.set_switch_(request.switch_());
  return Query(snapshot, links).status();
}

class HardwarePage {
 public:
  HardwarePage(const Snapshot& snapshot, const HealthTable& health, Time now,
               const tpb::ListHardwareRequest& request)
      : snapshot_(snapshot),
        health_(health),
        now_(now),
        request_(request),
        pager_("hardware", request, &tpb::ListHardwareResponse::mutable_hardware) {}

  absl::StatusOr<tpb::ListHardwareResponse> Fill() {
    RETURN_IF_ERROR(CheckFilters(snapshot_, request_));
    std::optional<NodeSlot> node;
    if (!request_.node().empty()) {
      ASSIGN_OR_RETURN(node, FindNode(snapshot_, request_.node()));
    }
    const bool by_switch = !request_.switch_().empty();
    for (const auto& [slot, view] : snapshot_.nodes) {
      if (by_switch || request_.has_accelerator() || node.value_or(slot) != slot) continue;
      AddDevice("1." + PageKey(slot.value()), tpb::HARDWARE_KIND_NODE, PartId::Of(slot), view->name,
                view->name);
    }
    for (const auto& [position, view] : snapshot_.switches) {
      if (node || request_.has_accelerator() || !Matches(request_.switch_(), view->name)) continue;
      AddDevice("2." + PageKey(position.tray, position.slot), tpb::HARDWARE_KIND_SWITCH,
                PartId::Of(position), view->name, view->name);
    }
    for (const auto& [id, view] : snapshot_.accelerators) {
      if (node.value_or(view->node) != view->node) continue;
      if (!request_.has_accelerator() || request_.accelerator() == id.value())
        AddAccelerator(*view);
    }
    return pager_.Finish();
  }

 private:
  void AddAccelerator(const AcceleratorView& view) {
    const auto key = [&](size_t place) {
      return "3." + PageKey(view.id.value(), static_cast<uint32_t>(place));
    };
    if (pager_.Skips(key(2 * view.links.size()))) return;
    const std::string& node = snapshot_.nodes.at(view.node)->name;
    if (request_.switch_().empty() && !request_.has_port()) {
      AddDevice(key(0), tpb::HARDWARE_KIND_ACCELERATOR, PartId::Of(view.id),
                fmt::to_string(view.id), node);
    }
    for (size_t port = 0; port < view.links.size(); ++port) {
      const LinkView& link = view.links[port];
      const std::string far = link.far_switch ? snapshot_.switches.at(*link.far_switch)->name : "";
      if ((request_.has_port() && request_.port() != port) || !Matches(request_.switch_(), far))
        continue;
      const PartId id = PartId::Link(view.id, port);
      AddEnd(key(2 * port + 1), id, LinkSide::kNode, node, link.node_port);
      AddEnd(key(2 * port + 2), id, LinkSide::kSwitch, far, link.switch_port);
    }
  }

  void AddDevice(const std::string& key, tpb::HardwareKind kind, PartId part,
                 const std::string& name, const std::string& device) {
    const std::optional<HealthTable::Device> found = health_.FindDevice(part);
    const PartIdentity identity = health_.inventory().Device(part);
    if (!found || !IsWanted(key, kind, identity)) return;
    tpb::Hardware item;
    item.set_kind(kind);
    item.set_name(name);
    item.set_device(device);
    if (found->temperature_c) item.set_temperature_c(Rounded(*found->temperature_c));
    Add(key, std::move(item), identity, found->sampled_at);
  }

  void AddEnd(const std::string& key, PartId link, LinkSide side, const std::string& device,
              const std::string& port) {
    const std::optional<EndHealth> end = health_.FindEnd(link, side);
    if (!end) return;
    const PartIdentity identity = health_.inventory().Module(link, side);
    if (!IsWanted(key, tpb::HARDWARE_KIND_LINK, identity)) return;
    tpb::Hardware item;
    item.set_kind(tpb::HARDWARE_KIND_LINK);
    item.set_name(fmt::format("{}/{}", link.major, link.minor));
    item.set_device(device);
    item.set_port(port);
    if (end->temperature_c) item.set_temperature_c(Rounded(*end->temperature_c));
    if (end->rx_power_dbm) item.set_rx_power_dbm(Rounded(*end->rx_power_dbm));
    if (end->tx_power_dbm) item.set_tx_power_dbm(Rounded(*end->tx_power_dbm));
    if (end->corrected_blocks) item.set_corrected_blocks(*end->corrected_blocks);
    if (end->uncorrectable_blocks) item.set_uncorrectable_blocks(*end->uncorrectable_blocks);
    if (!end->trend.empty()) {
      item.set_pre_fec_ber(Rounded(end->trend.latest()));
      item.set_usual_pre_fec_ber(Rounded(end->trend.usual()));
    }
    item.set_degrading(end->trend.degrading());
    Add(key, std::move(item), identity, end->sampled_at);
  }

  // Asked before an item is made, since a search by serial number holds the hub's lock while it
  // passes every link.
  bool IsWanted(const std::string& key, tpb::HardwareKind kind,
                const PartIdentity& identity) const {
    return !pager_.Skips(key) && Matches(request_.kind(), kind) &&
           Matches(request_.serial(), identity.serial);
  }

  void Add(const std::string& key, tpb::Hardware item, const PartIdentity& identity,
           Time sampled_at) {
    item.set_serial(identity.serial);
    item.set_part_number(identity.part_number);
    *item.mutable_age() = ToProto(now_ - sampled_at);
    pager_.Add(key, std::move(item));
  }

  const Snapshot& snapshot_;
  const HealthTable& health_;
  const Time now_;
  const tpb::ListHardwareRequest& request_;
  Pager<tpb::ListHardwareResponse, tpb::Hardware> pager_;
};

}  // namespace

absl::StatusOr<tpb::ListHardwareResponse> ListHardware(TelemetryHub& hub,
                                                       const tpb::ListHardwareRequest& request) {
  absl::StatusOr<tpb::ListHardwareResponse> response;
  hub.ReadWithHealth(
      [&](const Snapshot& snapshot, const LinkWindow&, const HealthTable& health, Time now) {
        response = HardwarePage(snapshot, health, now, request).Fill();
      });
  return response;
}

}  // namespace ualink

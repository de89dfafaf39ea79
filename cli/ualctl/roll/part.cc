// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/roll/part.h"

#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

absl::Status FetchDevices(Client& client, PartState& state) {
  if (state.part.kind() == api::PART_KIND_NODE) {
    api::GetNodeRequest request;
    request.set_name(state.part.name());
    return client.Call(request, state.nodes.emplace_back());
  }
  if (state.part.kind() == api::PART_KIND_SWITCH) {
    api::GetSwitchRequest request;
    request.set_name(state.part.name());
    return client.Call(request, state.switches.emplace_back());
  }
  api::ListSwitchesRequest request;
  request.set_tray(state.part.name());
  api::ListSwitchesResponse all;
  RETURN_IF_ERROR(client.ListAll(request, all));
  state.switches.assign(all.switches().begin(), all.switches().end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<api::Part>> ListParts(Client& client, api::PartKind kind) {
  std::vector<api::Part> parts;
  const auto add = [&](const auto& items) {
    for (const auto& item : items) {
      parts.emplace_back().set_kind(kind);
      parts.back().set_name(item.name());
    }
  };
  if (kind == api::PART_KIND_NODE) {
    api::ListNodesResponse all;
    RETURN_IF_ERROR(client.ListAll(api::ListNodesRequest(), all));
    add(all.nodes());
  } else if (kind == api::PART_KIND_SWITCH) {
    api::ListSwitchesResponse all;
    RETURN_IF_ERROR(client.ListAll(api::ListSwitchesRequest(), all));
    add(all.switches());
  } else {
    api::ListTraysResponse all;
    RETURN_IF_ERROR(client.ListAll(api::ListTraysRequest(), all));
    add(all.trays());
  }
  return parts;
}

absl::StatusOr<PartState> PartState::Fetch(Client& client, const api::Part& part) {
  PartState state{part};
  RETURN_IF_ERROR(FetchDevices(client, state));
  const auto note = [&](const auto& device) {
    const std::string why = device.detail().empty() ? "" : " (" + device.detail() + ")";
    state.drained |= device.drained();
    if (device.state() == api::DEVICE_STATE_UNREACHABLE) {
      state.unreachable = device.name() + " does not answer" + why;
    } else if (device.state() != api::DEVICE_STATE_READY) {
      state.pending = device.name() + " is not programmed" + why;
    }
  };
  for (const api::Node& node : state.nodes) note(node);
  for (const api::Switch& device : state.switches) note(device);

  api::ListLinksRequest request;
  SelectPart(part, request);
  api::ListLinksResponse all;
  RETURN_IF_ERROR(client.ListAll(request, all));
  for (const api::Link& link : all.links()) {
    if (link.state() == api::LINK_STATE_UP && link.fault() == api::LINK_FAULT_UNSPECIFIED) {
      state.sound_links.push_back(link);
    } else if (state.bad_link.empty()) {
      state.bad_link = fmt::format("link {}: {}", link.name(), link.detail());
    }
  }
  return state;
}

absl::StatusOr<std::string> FindUnrestarted(Client& client, const PartState& state,
                                            uint64_t revision) {
  api::ListEventsRequest request;
  SelectPart(state.part, request);
  request.set_since(revision);
  api::ListEventsResponse all;
  RETURN_IF_ERROR(client.ListAll(request, all));
  std::set<std::string> lost;
  for (const api::Event& event : all.events()) {
    // An event that names no link is of all the links of its devices.
    const bool lost_all_links =
        event.links().empty() && (event.kind() == api::EVENT_KIND_LINKS_DOWN ||
                                  event.kind() == api::EVENT_KIND_LINKS_FLAPPED);
    if (!lost_all_links && event.kind() != api::EVENT_KIND_DEVICE_UNREACHABLE &&
        event.kind() != api::EVENT_KIND_DEVICE_RETURNED &&
        event.kind() != api::EVENT_KIND_DEVICE_REPLACED &&
        event.kind() != api::EVENT_KIND_NODE_SHUTDOWN) {
      continue;
    }
    lost.insert(event.nodes().begin(), event.nodes().end());
    lost.insert(event.switches().begin(), event.switches().end());
  }
  for (const api::Node& node : state.nodes) {
    if (!lost.contains(node.name())) return node.name();
  }
  for (const api::Switch& device : state.switches) {
    if (!lost.contains(device.name())) return device.name();
  }
  return std::string();
}

}  // namespace ualink::ctl

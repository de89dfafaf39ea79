// SPDX-License-Identifier: Apache-2.0
#include "sim/ualsim/node_messages.h"

#include "common/base/status_macros.h"
#include "common/net/node_codec.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink::sim {
namespace {

namespace pb = node::v1;

void EncodePort(const AcceleratorPortReport& report, pb::Port& out) {
  out.set_index(report.index);
  out.set_station(report.station);
  out.set_name(report.port.name);
  out.set_carrier(report.port.carrier);
  out.set_speed_mbps(report.port.speed_mbps);
  out.set_mtu(report.port.mtu);
  for (const Neighbor& heard : report.port.neighbors) {
    pb::Neighbor& neighbor =
        out.has_neighbor() ? *out.add_other_neighbors() : *out.mutable_neighbor();
    neighbor.set_chassis_id(heard.chassis_id);
    neighbor.set_port_id(heard.port_id);
    neighbor.set_system_name(heard.system_name);
    neighbor.set_management_address(heard.management_address);
  }
}

void EncodeAccelerators(const std::vector<AcceleratorReport>& reports,
                        google::protobuf::RepeatedPtrField<pb::Accelerator>& out) {
  for (const AcceleratorReport& report : reports) {
    pb::Accelerator& accelerator = *out.Add();
    accelerator.set_guid(report.guid);
    accelerator.set_index(report.index);
    accelerator.set_memory_bytes(report.memory_bytes);
    accelerator.set_open_windows(report.open_windows);
    for (const auto& port : report.ports) EncodePort(port, *accelerator.add_ports());
    if (report.config) ualink::Encode(*report.config, *accelerator.mutable_config());
  }
}

}  // namespace

void Encode(const NodeHello& hello, pb::NodeMessage& message) {
  pb::Hello& out = *message.mutable_hello();
  out.set_name(hello.name);
  out.set_domain(hello.domain);
  out.set_profile(hello.profile);
  out.set_slot(hello.slot.value());
  out.set_chassis_id(hello.chassis_id);
  out.mutable_versions()->insert(hello.versions.begin(), hello.versions.end());
  for (const std::string& name : hello.capabilities) out.add_capabilities(name);
  for (const std::string& name : hello.required_capabilities) out.add_required_capabilities(name);
  out.set_accelerator_slots(hello.accelerator_slots);
  EncodeAccelerators(hello.accelerators, *out.mutable_accelerators());
}

void Encode(const NodeUpdate& update, pb::NodeMessage& message) {
  pb::Update& out = *message.mutable_update();
  EncodeAccelerators(update.accelerators, *out.mutable_accelerators());
  for (const ConfigRefusal& refusal : update.refusals) {
    pb::Refusal& encoded = *out.add_refusals();
    encoded.set_guid(refusal.guid);
    encoded.set_term(refusal.stamp.term.value());
    encoded.set_generation(refusal.stamp.generation.value());
    encoded.set_reason(refusal.reason);
  }
}

// As the manager reads one that an accelerator reports back.
absl::StatusOr<AcceleratorConfig> Decode(const pb::Configure& request) {
  pb::Update echo;
  pb::Accelerator& accelerator = *echo.add_accelerators();
  accelerator.set_guid(request.guid());
  *accelerator.mutable_config() = request.config();
  ASSIGN_OR_RETURN(NodeUpdate update, ualink::Decode(echo));
  AcceleratorConfig config = *std::move(update.accelerators.front().config);
  if (request.has_secret()) {
    config.secret = {KeyId(request.secret().key_id()), request.secret().secret()};
  }
  return config;
}

}  // namespace ualink::sim

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "ualink/node/v1/node.pb.h"
#include "ualink/store/v1/store.pb.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace ualink {

// A plug-in of the node agent, such as telemetry or the D-Bus objects.
class AgentPart {
 public:
  virtual ~AgentPart() = default;

  // The whole node, at the start and after each change, with or without a manager. While the driver
  // cannot be read, it has no accelerators. The agent's event loop makes this call: be quick.
  virtual void OnState(const node::v1::Hello& /*state*/) {}

  // Runs on a thread of its own once a manager has welcomed the node. It must return soon after
  // `ended` is requested, because the next session waits for that.
  virtual void RunBesideSession(const std::shared_ptr<grpc::Channel>& /*manager*/,
                                std::stop_token /*ended*/) {}
};

// The metadata that the manager stored in the accelerator, such as its vPod's name; or an empty
// one.
inline store::v1::DeviceMetadata MetadataOf(const node::v1::AcceleratorConfig& config) {
  store::v1::DeviceMetadata note;
  return note.ParseFromString(config.note()) ? note : store::v1::DeviceMetadata();
}

// Empty outside a vPod.
inline std::string VpodNameOf(const node::v1::Accelerator& accelerator) {
  if (accelerator.config().vpod_id() == 0) return "";
  return MetadataOf(accelerator.config()).vpod_name();
}

}  // namespace ualink

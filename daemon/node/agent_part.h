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

// Something that the node agent does beside its session with the manager.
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

// What the manager has noted in the accelerator, such as the name of its vPod; or an empty note.
inline store::v1::DeviceMetadata NoteOf(const node::v1::AcceleratorConfig& config) {
  store::v1::DeviceMetadata note;
  return note.ParseFromString(config.note()) ? note : store::v1::DeviceMetadata();
}

// Empty outside a vPod.
inline std::string VpodNameOf(const node::v1::Accelerator& accelerator) {
  if (accelerator.config().vpod_id() == 0) return "";
  return NoteOf(accelerator.config()).vpod_name();
}

}  // namespace ualink

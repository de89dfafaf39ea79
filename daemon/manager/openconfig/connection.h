// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "daemon/common/address.h"
#include "daemon/manager/openconfig/driver.h"

namespace gnmi {
class CapabilityResponse;
class SetRequest;
class SubscribeRequest;
}  // namespace gnmi

namespace ualink::oc::packed {
class SubscribeResponse;
}

namespace ualink::openconfig {

// One gRPC connection to a target. The calls block, and may run side by side.
class Connection {
 public:
  using OnResponse = std::function<absl::Status(const oc::packed::SubscribeResponse&)>;

  // Dials at the first call.
  static std::unique_ptr<Connection> To(const Address& address, const Timing& timing);
  virtual ~Connection() = default;

  virtual absl::Status Capabilities(gnmi::CapabilityResponse& response) = 0;
  // Frees the request before it waits, since every switch may have a large one on its way.
  virtual absl::Status Set(gnmi::SetRequest&& request) = 0;
  // Returns only with an error: the stream's, the first from `on_response`, or that the target
  // has fallen silent or never reached sync_response.
  virtual absl::Status Subscribe(const gnmi::SubscribeRequest& request,
                                 const OnResponse& on_response) = 0;

  // Fails every call, now and later. Does not block.
  virtual void Cancel() = 0;
};

}  // namespace ualink::openconfig

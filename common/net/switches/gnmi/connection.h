// SPDX-License-Identifier: Apache-2.0
//
// The gNMI calls to one switch, with login, deadlines and detection of a dead peer.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/net/switches/gnmi/timing.h"

namespace gnmi {
class CapabilityResponse;
class GetRequest;
class GetResponse;
class Notification;
class SetRequest;
class SubscribeRequest;
class SubscribeResponse;
}  // namespace gnmi

namespace ualink::switches {

// The headers that authenticate a call. All are printable ASCII.
struct CallCredentials {
  std::string user;
  std::string secret_name;
  std::string secret;  // Masked in the target's error messages.
};

// One gRPC connection to a target. The calls block, and may run side by side.
class Connection {
 public:
  using OnResponse = std::function<absl::Status(const gnmi::SubscribeResponse&)>;
  // Fills in an empty request. It must not block: only one runs at a time in the whole process.
  using BuildSet = std::function<void(gnmi::SetRequest&)>;
  // Called before each call, on the caller's thread.
  using Login = std::function<absl::StatusOr<CallCredentials>()>;

  // Dials at the first call.
  static std::unique_ptr<Connection> To(const Address& address, const Timing& timing);
  virtual ~Connection() = default;

  virtual const Timing& timing() const = 0;
  // Only before the first call.
  virtual void UseLogin(Login login) = 0;
  // A unary call to any service, with both messages as bytes.
  virtual absl::StatusOr<std::string> CallWithoutLogin(const std::string& method,
                                                       const std::string& request) = 0;

  virtual absl::Status Capabilities(gnmi::CapabilityResponse& response) = 0;
  virtual absl::Status Get(const gnmi::GetRequest& request, gnmi::GetResponse& response) = 0;
  virtual absl::Status Set(const BuildSet& build) = 0;
  // Returns only with an error: the stream's, the first from `on_response`, or that the target
  // has fallen silent or never reached sync_response. While the target is quiet, `on_response`
  // gets an empty response every probe_interval.
  virtual absl::Status Subscribe(const gnmi::SubscribeRequest& request,
                                 const OnResponse& on_response) = 0;

  // Fails every call, now and later. Does not block.
  virtual void Cancel() = 0;
  // The same, except that a Set in progress goes on.
  virtual void CancelAllButSets() = 0;
  // Blocks until one of those two is called.
  virtual void AwaitCancel() = 0;
};

// Whether the error is the server's answer to what was asked, not the transport's. Servers in Go
// give many refusals the code UNKNOWN.
bool IsRefusal(const absl::Status& status);

using OnNotification = std::function<absl::Status(const gnmi::Notification&)>;
// Ends the subscription at sync_response, whatever its mode.
absl::Status ReadUntilSync(Connection& connection, const gnmi::SubscribeRequest& request,
                           const OnNotification& take);

}  // namespace ualink::switches

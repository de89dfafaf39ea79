// SPDX-License-Identifier: Apache-2.0
//
// gNMI's calls in terms of a Switch, free of gRPC.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "daemon/switch/switch.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::switchd {

// In a Get or a Subscribe, the number of leaves of the schema that all its paths expand to.
inline constexpr size_t kMaxSelectedLeaves = 65536;
inline constexpr size_t kMaxOperationsPerSet = 65536;

void HandleCapabilities(gnmi::CapabilityResponse& response);
absl::Status HandleGet(Switch& target, const gnmi::GetRequest& request,
                       gnmi::GetResponse& response);
absl::Status HandleSet(Switch& target, const gnmi::SetRequest& request,
                       gnmi::SetResponse& response);

// The prefix, encoding and models of a Get or a Subscribe, checked, and applied to its paths.
class ReadOptions {
 public:
  using Extensions = google::protobuf::RepeatedPtrField<gnmi_ext::Extension>;
  using Models = google::protobuf::RepeatedPtrField<gnmi::ModelData>;

  static absl::StatusOr<ReadOptions> From(const gnmi::Path& prefix, gnmi::Encoding encoding,
                                          const Models& models, const Extensions& extensions);

  // The nodes that `path` names; at least one.
  absl::StatusOr<std::vector<oc::Location>> Resolve(const gnmi::Path& path) const;
  // The leaves below `top` that are in the models asked for.
  absl::StatusOr<std::vector<oc::Location>> Select(const oc::Location& top);

  gnmi::Encoding encoding() const { return encoding_; }
  // Sets the timestamp, and echoes the request's target.
  void FillHeader(int64_t timestamp, gnmi::Notification& notification) const;

 private:
  gnmi::Path prefix_;
  gnmi::Encoding encoding_ = gnmi::JSON;
  std::set<std::string> models_;
  size_t selected_ = 0;
};

}  // namespace ualink::switchd

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <vector>

#include "common/net/gnmi/path.h"
#include "common/net/switches/gnmi/connection.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

// Reads paths with ONCE subscriptions, in whichever encoding the target takes.
class OnceReader {
 public:
  OnceReader(switches::Connection& connection, std::vector<gnmi::Encoding> encodings)
      : connection_(connection), encodings_(std::move(encodings)) {}

  absl::Status Read(std::span<const oc::Path> paths, const switches::OnNotification& take);

 private:
  switches::Connection& connection_;
  std::vector<gnmi::Encoding> encodings_;  // Only one, once that has worked.
};

}  // namespace ualink::openconfig

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/net/gnmi/schema.h"

namespace ualink::oc {

// Finds what the packed paths of one notification name.
class Locator {
 public:
  // `prefix` must outlive the locator.
  explicit Locator(const std::string& prefix);

  // Data of another origin, like data outside the schema, names nothing.
  absl::Status Locate(const std::string& path, std::vector<Location>& found) const;

 private:
  const std::string& prefix_;
  std::optional<Location> base_;
};

}  // namespace ualink::oc

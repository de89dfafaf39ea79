// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/address.h"

namespace ualink::etcd {

// Where the state is in etcd, as --store gives it.
struct Url {
  std::vector<Address> members;
  std::string prefix;  // Starts and ends with '/'.
};

// Takes etcd://HOST[:PORT][,HOST[:PORT]...][/PREFIX]. Gives nothing for "sqlite".
absl::StatusOr<std::optional<Url>> ParseStore(std::string_view text);

}  // namespace ualink::etcd

// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/locator.h"

#include "common/base/text.h"
#include "common/net/gnmi/packed_path.h"
#include "common/net/gnmi/wire.h"

namespace ualink::oc {
namespace {

// An unusual prefix is parsed again for each path.
constexpr size_t kMaxPrefixBytes = 16384;

}  // namespace

Locator::Locator(const std::string& prefix)
    : prefix_(prefix), base_(UnpackPath({&Root(), {}}, prefix)) {}

absl::Status Locator::Locate(const std::string& path, std::vector<Location>& found) const {
  found.clear();
  if (auto usual = base_ ? UnpackPath(*base_, path) : std::nullopt) {
    found.push_back(*std::move(usual));
    return absl::OkStatus();
  }
  if (prefix_.size() > kMaxPrefixBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a prefix has more than {} bytes", kMaxPrefixBytes));
  }
  gnmi::Path parsed_prefix;
  gnmi::Path parsed;
  if (!parsed_prefix.ParseFromString(prefix_) || !parsed.ParseFromString(path)) {
    return absl::InvalidArgumentError("a path is ill-formed");
  }
  const absl::StatusOr<Path> joined = DecodePath(parsed_prefix, parsed);
  if (joined.ok()) found = Match(*joined);
  return absl::IsUnimplemented(joined.status()) ? absl::OkStatus() : joined.status();
}

}  // namespace ualink::oc

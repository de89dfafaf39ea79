// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/record.h"
#include "cli/ualctl/vpod_spec.h"

// A layout: all of a domain's vPods, in YAML.
namespace ualink::ctl {

// Room for 1,024 vPods with 4 KB of labels each.
inline constexpr size_t kMaxLayoutBytes = 4 << 20;

// `name` is what errors call the file.
absl::StatusOr<std::vector<VpodSpec>> ParseLayout(const std::string& name, const std::string& text);

// The layout that holds these vPods, but for those that are being deleted.
std::string FormatLayout(const Record& vpods);

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/topology/fabric.h"

// What the views say about a fabric.
namespace ualink::ctl {

// At most `width` characters, the last of them dots if some were left out.
std::string CutToFit(std::string_view text, size_t width);

std::string_view HealthWord(Fabric::Health health);

// "healthy", "pending", "partitioned" or "degraded: 5/6 bandwidth".
std::string Condition(const Fabric::Vpod& vpod);

// "12/7".
std::string LinkName(const Fabric& fabric, const Fabric::Link& link);

struct Notice {
  std::string text;
  bool alarm = true;  // false for what is only worth knowing, such as a drain
};

// What is wrong, in a few lines, however many links it touches. The worst comes first.
std::vector<Notice> ListNotices(const Fabric& fabric);

}  // namespace ualink::ctl

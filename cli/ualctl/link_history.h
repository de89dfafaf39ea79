// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the history adds to `link list` and `link show`.

#include "cli/ualctl/command.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {

void AddWorstLinksOptions(Command& list);
// Whether any of those options is given.
bool AsksForWorstLinks(const Arguments& arguments);
Result ListWorstLinks(const fabric::v1::ListLinksRequest& filter, Context& context);

Result ShowLinkWithHistory(const fabric::v1::Link& link, Context& context);

}  // namespace ualink::ctl

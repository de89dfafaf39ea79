// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace ualink::ctl {

// One object as ualctl shows it. JSON output is the record itself, and tables are made from it.
using Record = nlohmann::ordered_json;

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/report.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "lib/perf/failure.h"

namespace ualink::perf {

void Report(bool json, const std::string& text, const std::vector<Field>& fields) {
  nlohmann::ordered_json object;
  for (const Field& field : fields) {
    std::visit([&](const auto& value) { object[field.name] = value; }, field.value);
  }
  if (std::puts((json ? object.dump() : text).c_str()) < 0 || std::fflush(stdout) != 0) {
    throw Failure("cannot write the report: {}", std::strerror(errno));
  }
}

}  // namespace ualink::perf

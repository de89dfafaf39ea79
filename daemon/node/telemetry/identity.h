// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>

#include "common/domain/measurement.h"

namespace ualink {

// From the first lines of two files of sysfs. What firmware says in place of a number is left out.
PartIdentity ReadIdentity(const std::filesystem::path& serial,
                          const std::filesystem::path& part_number);

// As the host's firmware gives it.
PartIdentity ReadHostIdentity();

}  // namespace ualink

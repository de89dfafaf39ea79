// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace ualink {

// The release, as the VERSION file states it.
const char* Version();

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "common/base/version.h"

namespace ualink {

const char* Version() { return UALINK_VERSION; }

}  // namespace ualink

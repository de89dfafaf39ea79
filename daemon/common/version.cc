// SPDX-License-Identifier: Apache-2.0
#include "daemon/common/version.h"

namespace ualink {

const char* Version() { return UALINK_VERSION; }

}  // namespace ualink

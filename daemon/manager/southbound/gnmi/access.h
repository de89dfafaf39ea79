// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/switches/gnmi/access.h"

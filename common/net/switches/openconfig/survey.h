// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/switches/gnmi/survey.h"
#include "common/net/switches/openconfig/mirror.h"
#include "common/net/switches/openconfig/support.h"

namespace ualink::openconfig {

// `report` is the mirror's whole one.
switches::DialectSurvey MakeSurvey(const Support& support, const Mirror& mirror, bool has_own_model,
                                   SwitchReport report);

}  // namespace ualink::openconfig

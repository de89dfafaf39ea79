// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/net/switches/gnmi/survey.h"
#include "common/net/switches/sonic/database.h"

namespace ualink::sonic {

// The whole report of a switch that answers UNIMPLEMENTED to a subscription to its tables.
SwitchReport ReportTooOld(const std::string& version);

// As Dialect::Survey.
absl::StatusOr<switches::DialectSurvey> MakeSurvey(switches::Connection& connection);

}  // namespace ualink::sonic

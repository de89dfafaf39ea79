// SPDX-License-Identifier: Apache-2.0
// The doctor's checks. Each looks for one family of faults, and adds a Cause for each that it
// finds. To add a kind of finding:
//  1. Add it to Kind and kKindNames in analysis/finding.h.
//  2. Report it from the check of its family. For a new family, add a file to this folder, and its
//     function to the declarations and to kChecks below.
//  3. Give it a section in the manual's runbooks, and a case in doctor_test.cc.
#pragma once

#include <array>

#include "daemon/manager/doctor/analysis/context.h"

namespace ualink::doctor {

void RecallFindings(DiagnosisContext& context);
void FindMiscabling(DiagnosisContext& context);
void FindPowerCycling(DiagnosisContext& context);
void FindFlapping(DiagnosisContext& context);
void FindOutages(DiagnosisContext& context);
void FindSettingMismatches(DiagnosisContext& context);
void FindSilentLinks(DiagnosisContext& context);
void FindLoss(DiagnosisContext& context);
void NoteCongestedPorts(DiagnosisContext& context);
void FindDegrading(DiagnosisContext& context);
void FindDeviceFaults(DiagnosisContext& context);

// The order matters: a check skips the links whose fault an earlier one has explained.
inline constexpr std::array kChecks = {RecallFindings,  FindMiscabling,  FindPowerCycling,
                                       FindFlapping,    FindOutages,     FindSettingMismatches,
                                       FindSilentLinks, FindLoss,        NoteCongestedPorts,
                                       FindDegrading,   FindDeviceFaults};

}  // namespace ualink::doctor

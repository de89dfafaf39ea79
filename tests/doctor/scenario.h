// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/doctor/faults.h"

namespace ualink::doctor {

// Why a fault leaves no trace in any report.
enum class Hidden { kNo, kByAnother, kNoFrames };

struct Verdict {
  // Every fault that is not hidden is named, with its kind, and nothing else is.
  bool exact = true;
  bool names_two = false;
};

struct Outcome {
  std::vector<Fault> faults;
  std::map<NamedPart, Hidden> hidden;  // Of each faulty part.
  Verdict verdict;
  std::string description;  // The faults and the findings.
};

// Random vPods and traffic, perhaps some maintenance, and then the faults.
Outcome RunScenario(const Rack& rack, uint32_t seed, int faults);

}  // namespace ualink::doctor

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
  // A finding names a part that has no fault at all. Of two with "or", neither has one.
  bool false_positive = false;
  bool names_two = false;
};

struct Outcome {
  std::vector<Fault> faults;
  std::map<NamedPart, Hidden> hidden;  // Of each faulty part.
  Verdict verdict;
  std::string description;  // The faults and the findings.
};

// Random vPods and traffic, perhaps some maintenance, and then one to three faults. The first is of
// `kind`, if that is given.
Outcome RunScenario(const Rack& rack, uint64_t seed, std::string_view kind);
// No fault, but congestion and a starved host. The doctor is asked again and again, as the manager
// does.
Outcome RunHealthyScenario(const Rack& rack, uint64_t seed);

}  // namespace ualink::doctor

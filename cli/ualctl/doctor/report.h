// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "cli/ualctl/record.h"

namespace ualink::ctl {

// One step of the acceptance test.
struct Check {
  std::string name;
  std::string summary;
  bool skipped = false;
  std::vector<std::string> failures;
  std::vector<std::string> notes;

  // "pass", "fail" or "skipped".
  const char* result() const { return !failures.empty() ? "fail" : skipped ? "skipped" : "pass"; }
  // One line, and one more for each of at most `most` failures and notes.
  std::string Text(size_t most) const;
};

struct PartVersions {
  std::string part;
  std::string versions;
};

struct AcceptanceReport {
  std::string domain;
  std::string profile;
  std::string manager_version;
  std::string started;
  bool simulated = false;
  std::vector<Check> checks;
  std::vector<PartVersions> parts;

  // "passed", "failed", or "incomplete" if nothing failed but a whole check was skipped.
  std::string Verdict() const;
  std::string Text() const;
  Record Json() const;
};

}  // namespace ualink::ctl

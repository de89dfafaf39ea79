// SPDX-License-Identifier: Apache-2.0
//
// What reading a switch shows of the manager's chances with it.
#pragma once

#include <string>
#include <vector>

#include "common/domain/devices.h"

namespace ualink::switches {

// Some things show only on a write, since a switch may accept a path and then ignore it.
enum class Answer { kYes, kNo, kUnknown };

// One thing that the manager does with a switch.
struct Ability {
  std::string name;
  Answer answer = Answer::kUnknown;
  std::string detail;

  void Set(Answer found, std::string why) {
    answer = found;
    detail = std::move(why);
  }
};

// One path that the manager reads.
struct PathSurvey {
  enum class Reading { kOnChange, kSampled, kPolled, kRefused };

  std::string path;
  Reading reading = Reading::kRefused;
  bool has_values = false;
  std::string refusal;
};

struct DialectSurvey {
  SwitchReport report;  // a whole one
  // How it learns of a failed link, and the three kinds of write.
  Ability link_changes{"link changes"};
  Ability vlans{"VLANs"};
  Ability leavers{"cutting off leavers"};
  Ability addresses{"static addresses"};
  std::vector<PathSurvey> paths;
};

}  // namespace ualink::switches

// SPDX-License-Identifier: Apache-2.0
//
// Finds out what the manager could do with a gNMI target, by reading it with the manager's own
// dialects. It sends no Set.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/switches/gnmi/access.h"
#include "common/net/switches/gnmi/connection.h"
#include "common/net/switches/gnmi/survey.h"

namespace ualink::switches {

// It holds no name, address or serial number of the switch or of its neighbours, so that its owner
// can pass it on.
struct Survey {
  struct Model {
    std::string name;
    std::string version;
  };

  std::string dialect;
  std::string software_version;
  // From Capabilities.
  std::string gnmi_version;
  std::vector<std::string> encodings;
  std::vector<Model> models;

  Ability verdict;  // Whether the manager can run it.
  std::vector<Ability> abilities;
  std::vector<std::string> warnings;  // As status would give them, before any write.
  std::vector<PathSurvey> paths;
};

absl::StatusOr<Survey> SurveySwitch(Connection& connection, const Access& access);

}  // namespace ualink::switches

// SPDX-License-Identifier: Apache-2.0
// The doctor's results. checks/checks.h says how to add a kind of finding.
#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/fabric/model/bandwidth.h"

namespace ualink::doctor {

// Of two parts that explain the same symptoms, the one of the lower level is the likelier.
enum class Level { kLink, kStation, kAccelerator, kNode, kSwitch, kTray, kDomain };
inline constexpr std::array<std::string_view, 7> kLevelNames = {
    "link", "station", "accelerator", "node", "switch", "tray", "domain"};
inline constexpr size_t kLevels = kLevelNames.size();

enum class Kind {
  kLinkDown,
  kStationDown,
  kAcceleratorDown,
  kNodeDown,
  kSwitchDown,
  kTrayDown,
  kSwitchMissing,
  kSilent,
  kFrameLoss,
  kCorruption,
  kFlapping,
  kNoLldp,
  kCablesSwapped,
  kCableMoved,
  kStationOnOneTray,
  kMtuMismatch,
  kSpeedMismatch,
  kProfileMismatch,
  kFirmwareMismatch,
  kAgentSilent,
  kManagementDown,
  kKeptOut,
  kRefusesWrites,
  kWritesHeld,
};
// Each is a heading of Documentation/operate/runbooks.md.
inline constexpr std::array<std::string_view, static_cast<size_t>(Kind::kWritesHeld) + 1>
    kKindNames = {
        "link_down",         "station_down",   "accelerator_down",
        "node_down",         "switch_down",    "tray_down",
        "switch_missing",    "silent",         "frame_loss",
        "corruption",        "flapping",       "no_lldp",
        "cables_swapped",    "cable_moved",    "station_on_one_tray",
        "mtu_mismatch",      "speed_mismatch", "profile_mismatch",
        "firmware_mismatch", "agent_silent",   "management_down",
        "kept_out",          "refuses_writes", "writes_held",
};

inline std::string_view NameOf(Level level) { return kLevelNames[static_cast<size_t>(level)]; }
inline std::string_view NameOf(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

struct NamedPart {
  Level level;
  std::string name;

  bool operator==(const NamedPart&) const = default;
  std::strong_ordering operator<=>(const NamedPart&) const = default;
};

struct AffectedVpod {
  std::string name;
  Fraction bandwidth;
};

// proto/ualink/doctor/v1/doctor.proto describes the fields.
struct Finding {
  Kind kind;
  std::string part;
  std::vector<NamedPart> parts;
  bool ambiguous = false;
  std::string summary;
  std::vector<std::string> evidence;
  size_t links = 0;
  std::vector<AffectedVpod> affected;
  std::string next_step;
};

struct Diagnosis {
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  size_t links = 0;
};

}  // namespace ualink::doctor

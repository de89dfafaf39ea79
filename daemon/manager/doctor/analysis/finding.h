// SPDX-License-Identifier: Apache-2.0
// The doctor's results. checks/checks.h says how to add a kind of finding.
#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/domain/measurement.h"
#include "daemon/fabric/model/bandwidth.h"
#include "daemon/fabric/model/part_id.h"

namespace ualink::doctor {

// Of two parts that explain the same symptoms, the one of the lower level is the likelier.
// A bundle is all the cables between one node and one tray.
enum class Level { kLink, kStation, kAccelerator, kBundle, kNode, kSwitch, kTray, kDomain };
inline constexpr std::array<std::string_view, 8> kLevelNames = {
    "link", "station", "accelerator", "bundle", "node", "switch", "tray", "domain"};
inline constexpr size_t kLevels = kLevelNames.size();

enum class Kind {
  kLinkDown,
  kStationDown,
  kAcceleratorDown,
  kBundleDown,
  kNodeDown,
  kSwitchDown,
  kTrayDown,
  kSwitchMissing,
  kSilent,
  kFrameLoss,
  kCorruption,
  kDegrading,
  kFlapping,
  kPowerCycling,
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
  kWedged,
  kDriverDisagrees,
  kWritesHeld,
  kStoreFilling,
  kCertificateExpiring,
};
// Each is a heading of Documentation/operate/runbooks.md.
inline constexpr std::array<std::string_view, static_cast<size_t>(Kind::kCertificateExpiring) + 1>
    kKindNames = {
        "link_down",
        "station_down",
        "accelerator_down",
        "bundle_down",
        "node_down",
        "switch_down",
        "tray_down",
        "switch_missing",
        "silent",
        "frame_loss",
        "corruption",
        "degrading",
        "flapping",
        "power_cycling",
        "no_lldp",
        "cables_swapped",
        "cable_moved",
        "station_on_one_tray",
        "mtu_mismatch",
        "speed_mismatch",
        "profile_mismatch",
        "firmware_mismatch",
        "agent_silent",
        "management_down",
        "kept_out",
        "refuses_writes",
        "wedged",
        "driver_disagrees",
        "writes_held",
        "store_filling",
        "certificate_expiring",
};

inline std::string_view NameOf(Level level) { return kLevelNames[static_cast<size_t>(level)]; }
inline std::string_view NameOf(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

struct NamedPart {
  Level level;
  std::string name;

  bool operator==(const NamedPart&) const = default;
  std::strong_ordering operator<=>(const NamedPart&) const = default;
};

// A piece of hardware with a serial number.
struct Unit {
  PartIdentity identity;
  std::string place;
};

struct AffectedVpod {
  std::string name;
  std::optional<Fraction> bandwidth;  // None if no end reports some of its links.
};

// proto/ualink/doctor/v1/doctor.proto describes the fields. `kind` and `parts` identify it from one
// diagnosis to the next.
struct Finding {
  Kind kind;
  std::string part;
  std::vector<NamedPart> parts;
  bool ambiguous = false;
  // The summary begins with these two, such as "link 12/7" and "is down".
  std::string subject;
  std::string predicate;
  std::string summary;
  std::vector<std::string> evidence;
  std::vector<PartId> links;  // Ascending.
  std::vector<AffectedVpod> affected;
  std::string next_step;
  std::vector<Unit> hardware;
};

struct Diagnosis {
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  size_t links = 0;
};

}  // namespace ualink::doctor

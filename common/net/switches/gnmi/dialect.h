// SPDX-License-Identifier: Apache-2.0
//
// The interface that a new kind of switch implements. ../dialects.h chooses among them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/domain/devices.h"
#include "common/domain/measurement.h"
#include "common/net/gnmi/schema.h"
#include "common/net/switches/gnmi/connection.h"
#include "common/net/switches/gnmi/survey.h"

namespace ualink::switches {

// By port, then by the OpenConfig counter that means the same.
using PortCounters = std::map<std::string, std::map<oc::Field, uint64_t>>;

// Translates between the manager's reports and deltas and the gNMI paths of one kind of switch.
// It serves one connection, which outlives it.
class Dialect {
 public:
  using OnReport = std::function<void(SwitchReport)>;
  // Sends the request with the manager's election ID.
  using Set = std::function<absl::Status(const Connection::BuildSet&)>;

  struct Traits {
    // The switch is known to support arbitration and static MACs, so the session probes neither.
    bool skip_feature_probes = false;
    // The switch runs one Set at a time, so an old Set cannot take effect after a newer claim.
    bool serializes_sets = true;
  };

  virtual ~Dialect() = default;
  virtual Traits traits() const = 0;

  // The term of the highest election ID that the switch has seen, if it tells.
  virtual absl::StatusOr<std::optional<Term>> ReadTerm() = 0;
  // A Set that changes nothing. The session sends it to announce its election ID.
  virtual gnmi::SetRequest NoOpSet() const = 0;

  // Gives a whole report and then the changes, one at a time, until the connection fails.
  virtual absl::Status StreamReports(OnReport on_report) = 0;

  // May run beside StreamReports(), after its whole report. The codes are those of a gNMI Set, so a
  // refusal means that nothing changed; but after UNIMPLEMENTED the caller tries once more without
  // new static addresses, and the rest of the delta may already be in place.
  virtual absl::Status Write(TableDelta delta, const Set& set) = 0;

  // Fills in the ports that `ports` names.
  virtual absl::Status ReadCounters(PortCounters& ports) = 0;
  // Fills in the chassis, and the ports that `health.ports` names. What the switch lacks is no
  // error.
  virtual absl::Status ReadHealth(SwitchHealth& health) = 0;

  // In place of StreamReports(): reads the switch once, and writes nothing.
  virtual absl::StatusOr<DialectSurvey> Survey() = 0;
};

// For an error after a Set: its code must not pass for that of a refusal. OK stays OK.
inline absl::Status OutcomeUnknown(const absl::Status& cause) {
  return cause.ok() ? cause : absl::UnknownError(cause.message());
}

}  // namespace ualink::switches

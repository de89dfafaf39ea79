// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/domain/devices.h"
#include "common/net/gnmi/schema.h"
#include "daemon/manager/southbound/gnmi/connection.h"

namespace ualink::switches {

// By port, then by the OpenConfig counter that means the same.
using PortCounters = std::map<std::string, std::map<oc::Field, uint64_t>>;

// The models that one kind of switch speaks. It serves one connection, which outlives it.
class Dialect {
 public:
  using OnReport = std::function<void(SwitchReport)>;
  // Sends the request with the manager's election ID.
  using Set = std::function<absl::Status(const Connection::BuildSet&)>;

  enum class Forwarding { kStatic, kLearnt };

  struct Traits {
    // It is known to arbitrate and to hold static addresses, so neither is put to the test.
    bool has_no_gaps = false;
    // A claim waits for the Set in progress, which therefore cannot land after it.
    bool orders_sets = true;
  };

  virtual ~Dialect() = default;
  virtual Traits traits() const = 0;

  // The term of the highest election ID that the switch has seen, if it tells.
  virtual absl::StatusOr<std::optional<Term>> ReadTerm() = 0;
  // A Set that changes nothing, to carry a claim.
  virtual gnmi::SetRequest IdleSet() const = 0;

  // Gives a whole report and then the changes, one at a time, until the connection fails.
  virtual absl::Status Follow(OnReport on_report) = 0;

  // May run beside Follow(), after its whole report. The codes are those of a gNMI Set, so a
  // refusal means that nothing changed; but after UNIMPLEMENTED the caller tries once more with
  // kLearnt and no new static addresses, and the rest of the delta may already be in place.
  virtual absl::Status Write(TableDelta delta, Forwarding forwarding, const Set& set) = 0;

  // Fills in the ports that `ports` names.
  virtual absl::Status ReadCounters(PortCounters& ports) = 0;
};

}  // namespace ualink::switches

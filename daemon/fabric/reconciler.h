// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/effects.h"
#include "daemon/fabric/model/settings.h"
#include "daemon/fabric/model/snapshot.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

struct Model;

// Makes the devices match the stored intent. It has no thread and no clock: its owner sets the
// time, passes in all that has happened, and then calls Step().
class Reconciler {
 public:
  // Stores a new term, and dials the switches that are known. `leader` is the manager's name, if it
  // was elected.
  static absl::StatusOr<std::unique_ptr<Reconciler>> Start(Settings settings, const Intent& intent,
                                                           Effects& effects, Time now,
                                                           const std::string& leader = "");
  ~Reconciler();

  void SetTime(Time now);
  // The wall clock is now so far ahead of that time.
  void SetClockStep(Duration step);
  // While the store is filling up.
  void SetStoreWarning(std::optional<Explanation> warning);
  void SetCertificateWarning(std::optional<CertificateWarning> warning);
  // Only the tenants, the rules for nodes, the times and the flap count may differ from before. No
  // vPod loses a member by it.
  void Reconfigure(Settings settings);
  // Something that has happened to the manager itself.
  void Report(Event event);

  // An error says why the node is kept out. Success replaces any earlier session of that slot,
  // about which the reconciler must hear no more.
  absl::Status NodeConnected(const NodeHello& hello);
  // After an error, the owner ends the session.
  absl::Status NodeUpdated(NodeSlot slot, const NodeUpdate& update);
  void NodeLost(NodeSlot slot);

  void SwitchReported(const std::string& address, const SwitchReport& report);
  void SwitchAnswered(const std::string& address, const WriteResult& result);
  void SwitchLost(const std::string& address, const std::string& reason);

  // Probes from this port were answered, so its cable is where it was taken to be.
  void LinkProbed(AcceleratorId accelerator, size_t port);

  // Opens, changes and closes the doctor's findings.
  void UpdateFindings(const FindingChanges& changes);

  // Makes the next step test the store. Writes to devices are blocked if it fails, and resume if it
  // works.
  void TryStore();

  // Changes nothing. Call Step() first. The plan is good for Apply() until any other call. With a
  // tenant, the request is that tenant's own.
  absl::StatusOr<Plan> PlanFor(const Request& request, const std::vector<std::string>& etags = {},
                               const std::string& tenant = "") const;
  // The change is durable when this returns, or else not made. The owner may have added idempotency
  // records to the plan.
  absl::Status Apply(Plan plan, const Origin& origin);

  // The parts, vPods and drains, for a backup.
  Intent Export() const;

  // Stores what has to be, then writes to devices, then makes a new snapshot.
  void Step();
  // When Step() is due if nothing happens before.
  Time NextDeadline() const;

  const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }

 private:
  explicit Reconciler(std::unique_ptr<Model> model);

  absl::StatusOr<Plan> PlanChecked(const Request& request,
                                   const std::vector<std::string>& etags) const;
  absl::StatusOr<Plan> PlanOfTenant(const Request& request, const std::vector<std::string>& etags,
                                    const std::string& tenant) const;
  absl::Status ReplaceState(Plan plan);

  std::unique_ptr<Model> model_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <set>
#include <string>

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/doctor/analysis/finding.h"
#include "daemon/manager/doctor/link_trial.h"

namespace ualink::doctor {

// Gives the findings a life. A diagnosis is of one moment, and while a tray fails it names single
// links. So a finding opens once two diagnoses in a row have it, and closes once two lack it.
//
// The links of a silent or lossy finding leave use after three trials in a row find them faulty.
// Background probes then keep off them, so only trials can close the finding.
//
// The open findings are in the snapshot. This class has no clock or thread.
class FindingTracker {
 public:
  explicit FindingTracker(Time started) : started_(started) {}

  // False while the devices are still reporting to a manager that has just started. A restore,
  // adopt or reset counts as a start.
  bool KnowsEnough(const Snapshot& snapshot, Time now);

  // The caller applies the changes before the next call.
  FindingChanges Update(const Snapshot& snapshot, const Diagnosis& diagnosis, Time now,
                        const TrialRunner& run_trial);

  // A finding is about to open or close, so the next diagnosis should come soon.
  bool undecided() const { return !unconfirmed_.empty(); }
  // Diagnoses should go on, even if the devices report nothing new.
  bool busy() const { return undecided() || !trials_.empty(); }

 private:
  struct Trials {
    size_t rounds = 0;
    Time last;
    int faulty = 0;  // In a row.
    int sound = 0;   // Less the doubtful ones, since the last that was faulty.
  };
  struct Relapses {
    int count = 0;
    Time last;
  };

  bool MayClose(const Snapshot& snapshot, const FindingRecord& finding, Time now) const;
  void RunTrials(const Snapshot& snapshot, Time now, const TrialRunner& run_trial,
                 FindingChanges& changes);
  void Try(const Snapshot& snapshot, const FindingRecord& finding, Time now,
           const TrialRunner& run_trial, FindingChanges& changes);

  Time started_;
  std::optional<Term> epoch_;
  // All three by key. First, those that the last diagnosis had and that are not open, or the
  // reverse.
  std::set<std::string> unconfirmed_;
  std::map<std::string, Trials> trials_;
  std::map<std::string, Relapses> relapses_;  // How often its links have come back into use.
};

}  // namespace ualink::doctor

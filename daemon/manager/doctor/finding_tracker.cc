// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/finding_tracker.h"

#include <algorithm>

#include "daemon/manager/doctor/analysis/tally.h"

namespace ualink::doctor {
namespace {

constexpr Duration kLongestStartUp = std::chrono::seconds(30);
constexpr int kTrialsToDecide = 3;
// A link that fails again needs twice as many sound trials as the time before.
constexpr int kMostTrialDoublings = 6;
constexpr Duration kRelapseMemory = std::chrono::hours(1);
// Each takes a second or two, and the next diagnosis waits for them.
constexpr size_t kMostTrialsAtATime = 4;
// Frames of 4 KiB lose little to headers, so such a link stays in use beside larger ones.
constexpr uint32_t kSufficientMtu = 4458;

const LinkView& LinkOf(const Snapshot& snapshot, PartId link) {
  return snapshot.accelerators.at(AcceleratorId(link.major))->links[link.minor];
}

uint32_t FindNeededMtu(const Snapshot& snapshot) {
  Tally<uint32_t> mtus;
  for (const auto& [id, view] : snapshot.accelerators) {
    for (const LinkView& link : view->links) {
      if (link.node_end.mtu > 0) mtus.Add(link.node_end.mtu);
    }
  }
  return std::min(mtus.MostCommon(), kSufficientMtu);
}

// An MTU is reported by the device itself, and needs no trial.
void KeepSmallMtus(const Snapshot& snapshot, uint32_t needed, FindingRecord& record) {
  std::vector<PartId> small = record.links;
  std::erase_if(small, [&](PartId id) {
    const auto fits = [&](const EndView& end) { return end.mtu == 0 || end.mtu >= needed; };
    return fits(LinkOf(snapshot, id).node_end) && fits(LinkOf(snapshot, id).switch_end);
  });
  if (small.empty()) return;
  record.links = std::move(small);
  record.fault = LinkFault::kSmallMtu;
  record.out_of_use = true;
}

// A node that does not answer is unfit as it is, and must not stay so while the finding closes.
bool MakesUnfit(const Finding& finding) {
  const Level level = finding.parts.front().level;
  return (level == Level::kAccelerator || level == Level::kNode) && !finding.ambiguous &&
         finding.kind != Kind::kFirmwareMismatch && finding.kind != Kind::kNodeDown &&
         finding.kind != Kind::kAgentSilent && finding.kind != Kind::kKeptOut &&
         finding.kind != Kind::kDriverDisagrees;
}

FindingRecord RecordOf(const Finding& finding) {
  FindingRecord record{.kind = std::string(NameOf(finding.kind)),
                       .part = finding.part,
                       .ambiguous = finding.ambiguous,
                       .subject = finding.subject,
                       .predicate = finding.predicate,
                       .evidence = finding.evidence,
                       .next_step = finding.next_step,
                       .links = finding.links};
  for (const NamedPart& part : finding.parts)
    record.parts.push_back({std::string(NameOf(part.level)), part.name});
  if (finding.kind == Kind::kSilent) record.fault = LinkFault::kSilent;
  if (finding.kind == Kind::kFrameLoss || finding.kind == Kind::kCorruption)
    record.fault = LinkFault::kLossy;
  record.unfit = MakesUnfit(finding);
  return record;
}

std::map<std::string, FindingRecord> RecordsOf(const Snapshot& snapshot,
                                               const Diagnosis& diagnosis) {
  std::map<std::string, FindingRecord> records;
  std::optional<uint32_t> needed_mtu;
  for (const Finding& finding : diagnosis.findings) {
    FindingRecord record = RecordOf(finding);
    if (finding.kind == Kind::kMtuMismatch) {
      if (!needed_mtu) needed_mtu = FindNeededMtu(snapshot);
      KeepSmallMtus(snapshot, *needed_mtu, record);
    }
    if (finding.parts.front().level == Level::kDomain && record.fault == LinkFault::kNone)
      record.links.clear();
    records.emplace(record.Key(), std::move(record));
  }
  return records;
}

}  // namespace

bool FindingTracker::KnowsEnough(const Snapshot& snapshot, Time now) {
  if (epoch_ && *epoch_ != snapshot.fabric.first_term) {
    started_ = now;
    unconfirmed_.clear();
  }
  epoch_ = snapshot.fabric.first_term;
  return now >= started_ + kLongestStartUp ||
         (snapshot.pending.empty() && !snapshot.accelerators.empty());
}

// A manager that has just started has no measurements but its trials, and has not waited for LLDP.
bool FindingTracker::MayClose(const Snapshot& snapshot, const FindingRecord& finding,
                              Time now) const {
  // An agent that has stopped reports no MTU, and its port has not been mended.
  const auto is_unseen = [&](PartId id) {
    const auto found = snapshot.accelerators.find(AcceleratorId(id.major));
    if (found == snapshot.accelerators.end() || id.minor >= found->second->links.size())
      return false;
    const LinkView& link = found->second->links[id.minor];
    return link.state != LinkState::kDown && !link.drained &&
           (!link.node_end.reported || (link.far_switch && !link.switch_end.reported));
  };
  if (finding.fault == LinkFault::kSmallMtu && std::ranges::any_of(finding.links, is_unseen))
    return false;
  const auto trials = trials_.find(finding.Key());
  if (trials != trials_.end() && trials->second.sound >= kTrialsToDecide) return true;
  const bool takes_time =
      (finding.NeedsTrials() && !finding.out_of_use) || finding.kind == NameOf(Kind::kNoLldp);
  return !takes_time || now >= started_ + kLongestStartUp + snapshot.link_timeout;
}

FindingChanges FindingTracker::Update(const Snapshot& snapshot, const Diagnosis& diagnosis,
                                      Time now, const TrialRunner& run_trial) {
  std::map<std::string, FindingRecord> found = RecordsOf(snapshot, diagnosis);
  const std::set<std::string> earlier = std::exchange(unconfirmed_, {});
  FindingChanges changes;
  const auto propose = [&](const std::string& key, std::optional<FindingRecord> record) {
    if (earlier.contains(key)) {
      changes[key] = std::move(record);
    } else {
      unconfirmed_.insert(key);
    }
  };
  for (const auto& [key, open] : snapshot.findings) {
    const auto again = found.extract(key);
    if (!again) {
      if (MayClose(snapshot, *open, now)) propose(key, std::nullopt);
      continue;
    }
    // It keeps its first words, or each new figure in them would cost a commit. The next step has
    // no figures, but it may gain a serial number.
    const FindingRecord& latest = again.mapped();
    if (latest.kind == NameOf(Kind::kCertificateExpiring) && latest.predicate != open->predicate)
      changes[key] = latest;  // Its figures change only as certificates do.
    const bool on_trial = open->out_of_use && open->NeedsTrials();
    if (on_trial || (latest.links == open->links && latest.fault == open->fault &&
                     latest.next_step == open->next_step))
      continue;
    FindingRecord& record = changes[key].emplace(*open);
    record.links = latest.links;
    record.fault = latest.fault;
    record.next_step = latest.next_step;
    record.out_of_use = latest.out_of_use;
  }
  for (auto& [key, record] : found) propose(key, std::move(record));
  RunTrials(snapshot, now, run_trial, changes);
  return changes;
}

void FindingTracker::RunTrials(const Snapshot& snapshot, Time now, const TrialRunner& run_trial,
                               FindingChanges& changes) {
  std::erase_if(trials_,
                [&](const auto& entry) { return !snapshot.findings.contains(entry.first); });
  std::erase_if(relapses_, [&](const auto& entry) {
    return entry.second.last + kRelapseMemory < now && !trials_.contains(entry.first);
  });
  if (snapshot.observe_only) return;
  std::multimap<Time, const FindingRecord*> longest_waiting;
  for (const auto& [key, finding] : snapshot.findings) {
    if (!finding->NeedsTrials() || changes.contains(key) || unconfirmed_.contains(key)) continue;
    longest_waiting.emplace(trials_[key].last, finding.get());
  }
  size_t tried = 0;
  for (const auto& [last, finding] : longest_waiting) {
    if (tried++ == kMostTrialsAtATime) break;
    Try(snapshot, *finding, now, run_trial, changes);
  }
}

void FindingTracker::Try(const Snapshot& snapshot, const FindingRecord& finding, Time now,
                         const TrialRunner& run_trial, FindingChanges& changes) {
  const std::string key = finding.Key();
  Trials& trials = trials_[key];
  trials.last = now;
  std::vector<TrialPath> paths = PlanTrial(snapshot, finding.links, trials.rounds++);
  run_trial(snapshot, paths);
  const TrialVerdict verdict = JudgeTrial(paths);
  trials.faulty = verdict == TrialVerdict::kFaulty ? trials.faulty + 1 : 0;
  if (verdict == TrialVerdict::kFaulty) trials.sound = 0;
  if (verdict == TrialVerdict::kSound) ++trials.sound;
  if (verdict == TrialVerdict::kDoubtful && trials.sound > 0) --trials.sound;

  if (finding.out_of_use) {
    Relapses& relapses = relapses_[key];
    if (trials.sound < kTrialsToDecide << std::min(relapses.count, kMostTrialDoublings)) return;
    relapses = {relapses.count + 1, now};
    changes[key] = std::nullopt;
    trials_.erase(key);
  } else if (trials.faulty >= kTrialsToDecide) {
    FindingRecord& record = changes[key].emplace(finding);
    record.out_of_use = true;
    if (!finding.ambiguous) return;
    // One of its parts is sound, so only links that have failed themselves may go.
    record.links.clear();
    for (const TrialPath& path : paths)
      record.links.push_back(PartId::Link(path.from, path.suspect.port));
    std::ranges::sort(record.links);
  }
}

}  // namespace ualink::doctor

// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/terms.h"

#include <algorithm>

#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/model/persistence.h"

namespace ualink {
namespace {

// Higher terms are ignored, so that a faulty device cannot exhaust the counter.
constexpr Term kMaxPlausibleTerm{uint64_t{1} << 52};

constexpr Duration kMaxClockError = std::chrono::hours(24 * 366);

Term PlausibleTerm(Term term) { return term <= kMaxPlausibleTerm ? term : Term(); }

Term PlausibleNodeTerm(const Model& model, Term term) {
  return term <= TermOfClock(model.WallTime() + kMaxClockError) ? term : Term();
}

}  // namespace

Term TermOfClock(Time now) {
  return Term(std::max<int64_t>(0, now.time_since_epoch() / std::chrono::seconds(1)));
}

Term TermAboveAll(const Model& model) {
  Term highest =
      std::max({model.fabric->term, model.fabric->term_to_beat, TermOfClock(model.WallTime())});
  for (const auto& [id, accelerator] : model.accelerators) {
    if (!accelerator.applied) continue;
    const Term term = accelerator.applied->stamp.term;
    highest = std::max(highest, accelerator.node->certified ? PlausibleNodeTerm(model, term)
                                                            : PlausibleTerm(term));
  }
  for (const auto& [position, device] : model.switches) {
    highest = std::max(highest, PlausibleTerm(device.term.value_or(Term())));
  }
  return highest.Next();
}

void RecordSpareTerm(Model& model, Term term) {
  if (PlausibleTerm(term) < std::max(model.fabric->term, model.fabric->term_to_beat)) return;
  model.EditFabric().term_to_beat = term;
}

void RecordNodeTerm(Model& model, const Node& node, Term term) {
  if (model.settings.observe_only) return;
  RecordSpareTerm(model, node.certified ? PlausibleNodeTerm(model, term) : term);
}

void YieldIfSuperseded(Model& model) {
  const size_t refusals = std::ranges::count_if(model.switches, [](const auto& entry) {
    return entry.second.write.state() == WriteState::kSuperseded && !entry.second.spare;
  });
  if (2 * refusals <= model.switches.size() || model.fabric->term_to_beat >= model.fabric->term)
    return;
  // This is never cleared: a switch that loses power forgets the other manager, which still runs
  // the rack.
  model.SetConflict("most switches", fmt::format("refuse term {}", model.fabric->term));
}

void RaiseTermAboveSpares(Model& model) {
  if (model.fabric->term_to_beat < model.fabric->term || !model.gate.may_write()) return;
  FabricRecord raised = *model.fabric;
  raised.term = std::exchange(raised.term_to_beat, Term()).Next();
  if (!Save(model, {.fabric = raised}).ok()) return model.MarkFabricUnsaved();
  model.SetSavedFabric(raised);
  for (auto& [position, device] : model.switches) {
    if (device.connected() && (device.spare || device.write.state() == WriteState::kSuperseded))
      Redial(model, device);
  }
}

}  // namespace ualink

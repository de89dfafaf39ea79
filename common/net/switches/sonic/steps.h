// SPDX-License-Identifier: Apache-2.0
//
// SONiC has no transaction that spans a delta, so it goes in steps: access is taken away, and seen
// to be gone from the ASIC, before any is granted. Ports have SONiC's own names here.
#pragma once

#include <span>
#include <vector>

#include "common/net/switches/sonic/state.h"

namespace ualink::sonic {

// A static MAC keeps its port in the ASIC's bridge, so MACs are removed first and added last.
enum class Step { kRemoveAddresses, kLeaveVlans, kJoinVlans, kAddAddresses };
inline constexpr Step kSteps[] = {Step::kRemoveAddresses, Step::kLeaveVlans, Step::kJoinVlans,
                                  Step::kAddAddresses};

// What is left to write, once the steps before it are done: one edit for each key, in order.
std::vector<Edit> EditsFor(Step step, const TableDelta& delta, const State& state);
// Nothing is left to write, and the ASIC has caught up.
bool IsDone(Step step, const TableDelta& delta, const State& state);

// The first edits of a step, as one Set must put them.
std::vector<Edit> Pack(std::span<const Edit> edits, const State& state);

// Changes nothing in CONFIG_DB. SONiC saves its configuration after each Set there that succeeds.
Edit SavingEdit(const State& state);
// Deletes an address that cannot exist.
Edit NoOpEdit();

}  // namespace ualink::sonic

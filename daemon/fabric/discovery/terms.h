// SPDX-License-Identifier: Apache-2.0
#pragma once

// Keeps the manager's term above those that the devices have seen.

#include "daemon/fabric/model/model.h"

namespace ualink {

// The clock as a term, in seconds since 1970. It exceeds the term of any earlier manager, even one
// that no device remembers.
Term TermOfClock(Time now);

// Above every term that the state or a device knows of.
Term TermAboveAll(const Model& model);

// New hardware has seen this term elsewhere, and will refuse a lower one.
void RecordSpareTerm(Model& model, Term term);

// The same, for a term that a node reports. One that is far ahead of the clock is taken to be
// forged.
void RecordNodeTerm(Model& model, const Node& node, Term term);

// Blocks all writes once most switches refuse our term: another manager has taken the rack over.
void YieldIfSuperseded(Model& model);

// Takes a term above the spare parts', unless the rack may be another manager's.
void RaiseTermAboveSpares(Model& model);

}  // namespace ualink

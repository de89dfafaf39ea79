// SPDX-License-Identifier: Apache-2.0
#pragma once

// Keeps the manager's term above those that the devices have seen.

#include "daemon/fabric/model/model.h"

namespace ualink {

// Seconds since 1970. That is above the term of any manager that only counted its starts, and of
// any that took such a term earlier, even if no device can tell of it.
Term TermOfClock(Time now);

// Above every term that the state or a device knows of.
Term TermAboveAll(const Model& model);

// New hardware has seen this term elsewhere, and will refuse a lower one.
void NoteSpareTerm(Model& model, Term term);

// The same, on the word of a node. Terms start from the clock, so one far beyond it is made up.
void NoteNodeTerm(Model& model, const Node& node, Term term);

// Holds all writes once most switches refuse the term: the rack is another manager's.
void YieldIfSuperseded(Model& model);

// Takes a term above the spare parts', unless the rack may be another manager's.
void OutbidSpares(Model& model);

}  // namespace ualink

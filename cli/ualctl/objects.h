// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/ualctl/command.h"

namespace ualink::ctl {

// A field of a request that the command line sets.
struct Parameter {
  std::string field;  // its name in fabric.proto
  std::string word;   // what the user types or reads: "--accel" for a filter, "PORT" in a key
  std::string help;
  Offer offer = Offer::kNothing;
};

// A kind of object that has `list` and `show`. The commands, their help and their tables all come
// from this description.
struct ObjectKind {
  std::string noun;
  std::vector<std::string> aliases;
  std::string help;
  // The messages of fabric.proto are Get<message>Request and List<plural>Request.
  std::string message;
  std::string plural;
  // What names one object; nothing if it has no `show`. Several parts are joined by '/'.
  std::vector<Parameter> key;
  std::vector<Parameter> filters;
  std::vector<Column> columns;
  std::string example_key;
  std::string example_filter;
};

std::span<const ObjectKind> ObjectKinds();

// How one object is named on the command line, such as "ACCEL/PORT", and that argument.
std::string KeyForm(const ObjectKind& kind);
Option KeyOption(const ObjectKind& kind);

}  // namespace ualink::ctl

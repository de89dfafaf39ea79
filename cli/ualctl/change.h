// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/ualctl/command.h"

// What all the commands that change the domain have in common.
namespace ualink::ctl {

enum class Waits { kNo, kYes };

// A command's own options, and then those that every change takes.
std::vector<Option> WithChangeOptions(std::vector<Option> own, Waits waits = Waits::kYes);

inline bool IsDryRun(const Context& context) { return context.arguments.Given("--dry-run"); }
inline bool ShouldWait(const Context& context) {
  return !IsDryRun(context) && !context.arguments.Given("--no-wait");
}

// A manager ignores the fields that it does not know. Refuses a request for which that would
// destroy something.
absl::Status CheckOffered(Context& context, const Client::Message& request);

// Adds the user's options to those of `request`, and sends it. It always has a request ID, so that
// both the client and the user can safely repeat it.
absl::Status SendChange(Context& context, Client::Message& request, Client::Message& response);

absl::Status Annotate(const absl::Status& status, std::string_view prefix);

// The error for a change to `subject` that `pending`, a list of device conditions, has not
// confirmed in time. `follow` is the command that shows how it goes on.
absl::Status StillPending(const Context& context, std::string_view subject, const Record& pending,
                          std::string_view follow);

}  // namespace ualink::ctl

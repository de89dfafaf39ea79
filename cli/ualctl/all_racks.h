// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <future>
#include <limits>
#include <vector>

#include "cli/ualctl/command.h"
#include "common/base/process.h"

// --all-contexts: asks every rack at once, and joins their answers. The racks know nothing of each
// other, so one that fails costs only its own answer.
namespace ualink::ctl {

// Starts `ask(client)` for each of the command's racks, on a thread of its own.
template <typename Ask>
auto AskEachRack(const Context& context, const Ask& ask) {
  RaiseDescriptorLimit();
  std::vector<std::future<std::invoke_result_t<Ask, Client&>>> answers;
  for (const Target& rack : context.racks) {
    answers.push_back(std::async(std::launch::async, [ask, &rack, &context] {
      Client client(rack, context.client.timeout());
      return ask(client);
    }));
  }
  return answers;
}

// Says on standard error why the rack gave no answer, and adds that to `exit`.
void ReportFailure(const Target& rack, const absl::Status& error, Exit& exit);

// How the racks' lists become one. By default it has them whole, one rack after the other.
struct Join {
  // Sorts the items by this, ascending.
  std::function<Record(const Record& item)> key;
  // Then keeps only so many from the start, or from the end.
  size_t first = std::numeric_limits<size_t>::max();
  size_t last = std::numeric_limits<size_t>::max();
  // Said on standard error if that left some out.
  std::string if_cut;
};

// Runs a command that prints one list, or lines of text, on each rack. Prints them as one, with the
// rack in each item, and an item for each rack that failed.
Result JoinLists(Context& context, const Command::Run& run, const Join& join = {});

inline Command::Run Joined(const Command::Run& run) {
  return [run](Context& context) { return JoinLists(context, run); };
}

}  // namespace ualink::ctl

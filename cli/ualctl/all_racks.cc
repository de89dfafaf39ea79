// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/all_racks.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "absl/strings/str_split.h"
#include "cli/ualctl/cells.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

// After the first answer, how long a person waits for the others before seeing any.
constexpr std::chrono::seconds kLateAfter{2};

// One item of a rack's list, already as text.
struct JoinedItem {
  Record key;
  Printer::List printed;
};

struct RackAnswer {
  const Target* rack = nullptr;
  Result result = Exit::kDone;
  std::vector<Column> columns;  // none unless it printed a table
  std::vector<JoinedItem> items;
  std::string text;
};

// Keeps the list that a command would print, and adds the rack to it.
class CollectingPrinter : public Printer {
 public:
  CollectingPrinter(const Printer& printer, const Join& join, RackAnswer& answer)
      : Printer(printer), join_(join), answer_(answer) {}

  void Add(List& list, const Record& record) const override {
    Record whole = {{"rack", answer_.rack->name()}};
    whole.update(record);
    List printed{ColumnsFor(list)};
    Printer::Add(printed, whole);
    added_.push_back({join_.key ? join_.key(record) : Record(), std::move(printed)});
  }

  void PrintList(List list) override {
    ColumnsFor(list);
    answer_.items = std::move(added_);
  }

 private:
  std::span<const Column> ColumnsFor(const List& list) const {
    if (answer_.columns.empty()) {
      answer_.columns.push_back({"RACK", "rack"});
      answer_.columns.insert(answer_.columns.end(), list.columns.begin(), list.columns.end());
    }
    return answer_.columns;
  }

  const Join& join_;
  RackAnswer& answer_;
  mutable std::vector<JoinedItem> added_;
};

size_t WidestRackName(const Context& context) {
  size_t width = 0;
  for (const Target& rack : context.racks) width = std::max(width, rack.name().size());
  return width;
}

RackAnswer RunOnRack(const Context& context, const Command::Run& run, const Join& join,
                     Client& client) {
  RackAnswer answer{.rack = &client.target()};
  CollectingPrinter printer(context.printer, join, answer);
  std::ostringstream text;
  Terminal terminal = context.terminal;
  terminal.width -= std::min(terminal.width, WidestRackName(context) + 2);
  Context one{context.arguments, client, {answer.rack, 1}, context.timeout_given, context.format,
              printer,           text,   terminal};
  answer.result = run(one);
  answer.text = text.str();
  return answer;
}

Cell FailureCell(const absl::Status& error) {
  const bool silent = absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error);
  return {silent ? "no answer" : "failed", Tone::kAlarm};
}

// `status --wait` prints its item and then fails.
bool NeedsFailureItem(const RackAnswer& answer) {
  return !answer.result.ok() && answer.items.empty();
}

void PrintLines(const std::vector<RackAnswer>& answers, Context& context) {
  for (const RackAnswer& answer : answers) {
    const std::string text =
        NeedsFailureItem(answer) ? FailureCell(answer.result.status()).text : answer.text;
    for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      context.out << fmt::format("{:<{}}  {}\n", Printable(answer.rack->name()),
                                 WidestRackName(context), ToStd(line));
    }
  }
}

// The items to print, in order. Without a key that is the racks' order.
std::vector<JoinedItem*> ChooseItems(std::vector<RackAnswer>& answers, const Join& join) {
  std::vector<JoinedItem*> items;
  for (RackAnswer& answer : answers) {
    for (JoinedItem& item : answer.items) items.push_back(&item);
  }
  if (join.key) std::ranges::stable_sort(items, std::less<Record>(), &JoinedItem::key);
  const size_t all = items.size();
  items.resize(std::min(all, join.first));
  if (items.size() > join.last) items.erase(items.begin(), items.end() - ptrdiff_t(join.last));
  if (items.size() < all && !join.if_cut.empty()) std::cerr << "ualctl: " + join.if_cut + '\n';
  return items;
}

void PrintAnswers(std::vector<RackAnswer>& answers, const Join& join, Context& context) {
  const bool json = context.format == "json";
  const auto listed =
      std::ranges::find_if(answers, [](const RackAnswer& one) { return one.columns.size() > 1; });
  if (!json && listed == answers.end()) return PrintLines(answers, context);

  Printer::List list;
  if (!json) list.columns = listed->columns;
  for (JoinedItem* item : ChooseItems(answers, join)) list.Append(std::move(item->printed));
  // Last, where they cannot scroll out of sight.
  for (const RackAnswer& answer : answers) {
    if (!NeedsFailureItem(answer)) continue;
    const absl::Status& error = answer.result.status();
    if (json) {
      context.printer.Add(list,
                          {{"rack", answer.rack->name()}, {"error", fmt::format("{}", error)}});
    } else {
      Row& row = list.rows.emplace_back(Row{{answer.rack->name()}, FailureCell(error)});
      row.resize(list.columns.size(), {std::string(kNothing)});
    }
  }
  context.printer.PrintList(std::move(list));
}

// A filter's node or vPod is in one rack, and the others say that they know none of that name.
bool LacksFilteredPart(const RackAnswer& answer) {
  return ErrorReason(answer.result.status()) == "ERROR_REASON_NOT_FOUND";
}

Exit Report(std::vector<RackAnswer>& answers, const Join& join, Context& context) {
  PrintAnswers(answers, join, context);
  context.out.flush();
  Exit exit = Exit::kDone;
  for (const RackAnswer& answer : answers) {
    if (!answer.result.ok()) {
      ReportFailure(*answer.rack, answer.result.status(), exit);
    } else if (*answer.result != Exit::kDone) {
      exit = Exit::kFailed;
    }
  }
  return exit;
}

// Takes the answers that have come kLateAfter the first.
std::vector<RackAnswer> TakeEarly(std::vector<std::future<RackAnswer>>& pending) {
  using namespace std::chrono_literals;
  const auto has_come = [](const auto& one) {
    return one.wait_for(0s) == std::future_status::ready;
  };
  while (std::ranges::none_of(pending, has_come)) pending.front().wait_for(20ms);
  const auto deadline = std::chrono::steady_clock::now() + kLateAfter;
  std::vector<RackAnswer> answers;
  for (std::future<RackAnswer>& one : pending) {
    if (one.wait_until(deadline) == std::future_status::ready) answers.push_back(one.get());
  }
  return answers;
}

}  // namespace

void ReportFailure(const Target& rack, const absl::Status& error, Exit& exit) {
  std::cerr << Printable(fmt::format("ualctl: {}: {}", rack.name(), error)) + '\n';
  exit = absl::IsDeadlineExceeded(error) && exit != Exit::kFailed ? Exit::kTimedOut : Exit::kFailed;
}

Result JoinLists(Context& context, const Command::Run& run, const Join& join) {
  auto pending =
      AskEachRack(context, [&](Client& client) { return RunOnRack(context, run, join, client); });
  std::vector<RackAnswer> answers;
  if (context.format != "json" && context.terminal.is_terminal()) answers = TakeEarly(pending);
  std::vector<std::string> late;
  for (size_t i = 0; i < pending.size(); ++i) {
    if (pending[i].valid()) late.push_back(context.racks[i].name());
  }
  const auto answered = [](const RackAnswer& answer) { return answer.result.ok(); };
  const bool in_two_parts = !late.empty() && std::ranges::any_of(answers, answered);
  Exit exit = Exit::kDone;
  if (in_two_parts) {
    std::erase_if(answers, LacksFilteredPart);
    exit = Report(answers, join, context);
    answers.clear();
    std::cerr << "ualctl: still waiting for " + FoldNames(late) + '\n';
  }
  for (std::future<RackAnswer>& one : pending) {
    if (one.valid()) answers.push_back(one.get());
  }

  if (in_two_parts || std::ranges::any_of(answers, answered)) {
    std::erase_if(answers, LacksFilteredPart);
  } else {
    // A mistake in the command is the same in each rack, and is said once.
    for (const RackAnswer& answer : answers) {
      if (absl::IsInvalidArgument(answer.result.status()) && answer.rack->error.ok())
        return answer.result;
    }
    if (std::ranges::all_of(answers, LacksFilteredPart)) return answers.front().result;
  }
  const Exit rest = Report(answers, join, context);
  return exit == Exit::kFailed || rest == Exit::kDone ? exit : rest;
}

}  // namespace ualink::ctl

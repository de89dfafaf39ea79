// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/printer.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "cli/ualctl/cells.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr int kOneLine = -1;

// JSON is read on terminals too, so all but printable ASCII is escaped.
std::string ToJson(const Record& record, int indent) {
  return record.dump(indent, ' ', /*ensure_ascii=*/true, Record::error_handler_t::replace);
}

std::string FieldLabel(const std::string& field) {
  return absl::StrReplaceAll(field, {{"_bytes", ""}, {"_mbps", ""}, {"_", " "}});
}

bool SaysNothing(const Cell& cell) { return cell.text == kNothing; }

std::vector<Row> ObjectFields(const Record& record) {
  std::vector<Row> fields;
  for (const auto& [field, value] : record.items()) {
    Cell cell = FormatField(field, value);
    if (SaysNothing(cell) || field.ends_with("_ratio")) continue;
    fields.push_back({{FieldLabel(field)}, std::move(cell)});
  }
  return fields;
}

Row ModulesField(const Record& group) {
  const std::string loaded = group.at("loaded");
  const std::string installed = group.at("installed");
  const std::string nodes = FormatField("nodes", group.at("nodes")).text;
  if (installed.empty()) return {{"modules"}, {fmt::format("{} loaded: {}", loaded, nodes)}};
  if (installed == loaded) {
    return {{"modules"}, {fmt::format("{} loaded and installed: {}", loaded, nodes)}};
  }
  return {{"modules", Tone::kWarning},
          {fmt::format("{} loaded, {} installed; needs a reload: {}", loaded, installed, nodes)}};
}

void AddProblems(const Record& status, std::vector<Row>& fields) {
  if (const std::string held = status.at("writes_held"); !held.empty()) {
    fields.push_back({{"WRITES HELD", Tone::kAlarm}, {held, Tone::kAlarm}});
  }
  for (std::string& line : SummariseFindings(status.at("findings"))) {
    fields.push_back({{"finding", Tone::kAlarm}, {std::move(line)}});
  }
  for (const Record& difference : status.at("differences")) {
    fields.push_back({{"adopt would", Tone::kWarning}, {FormatDifference(difference)}});
  }
  // A line for each reason.
  std::map<std::string, Record> drained;
  for (const Record& drain : status.at("drains")) {
    drained[drain.at("reason").get<std::string>()].push_back(drain.at("part"));
  }
  for (const auto& [reason, parts] : drained) {
    fields.push_back({{"drained", Tone::kWarning},
                      {FormatField("", parts).text + (reason.empty() ? "" : " (" + reason + ")")}});
  }
  if (const uint32_t links = status.at("held_down_links"); links > 0) {
    fields.push_back({{"held down", Tone::kWarning}, {Counted(links, "flapping link")}});
  }
  if (const uint32_t links = status.at("unchecked_links"); links > 0) {
    fields.push_back({{"unchecked", Tone::kWarning},
                      {Counted(links, "link") + " from a plan; run ualctl accept"}});
  }
  for (const std::string field : {"warnings", "pending", "unreachable", "kept_out"}) {
    const Tone tone = field == "pending" || field == "warnings" ? Tone::kWarning : Tone::kAlarm;
    for (std::string& phrase : GroupConditions(status.at(field))) {
      fields.push_back({{FieldLabel(field), tone}, {std::move(phrase)}});
    }
  }
}

std::vector<Row> StatusFields(const Record& status) {
  auto text = [&](const char* field) { return status.at(field).get<std::string>(); };
  auto row = [&](const std::string& field) -> Row {
    return {{FieldLabel(field)}, FormatField(field, status.at(field))};
  };
  const Record& vpods = status.at("vpods");
  const Record& free = status.at("free_accelerators");

  std::vector<Row> fields = {
      {{"domain"}, {fmt::format("{} ({})", text("domain"), text("profile"))}},
      {{"manager"},
       {text("version") + (status.at("simulated") ? ", on simulated devices" : "") +
        (status.at("observe_only") ? ", only observing" : "")}},
      row("health"),
  };
  // A tenant is told of no device.
  if (text("tenant").empty()) {
    for (const char* count : {"nodes", "accelerators", "trays", "switches", "links"})
      fields.push_back(row(count));
  } else {
    fields.push_back(row("tenant"));
  }
  fields.push_back(
      {{"vpods"}, {fmt::format("{}/{} ready", vpods.at("up").dump(), vpods.at("total").dump())}});
  fields.push_back({{"free"}, {free.empty() ? "none" : FormatField("", free).text}});
  for (const Record& group : status.at("modules")) fields.push_back(ModulesField(group));
  AddProblems(status, fields);
  return fields;
}

}  // namespace

std::string FirstProblem(const Record& status) {
  std::vector<Row> problems;
  AddProblems(status, problems);
  if (problems.empty()) return "";
  return fmt::format("{}: {}{}", problems[0][0].text, problems[0][1].text,
                     problems.size() > 1 ? fmt::format("; and {} more", problems.size() - 1) : "");
}

void Printer::List::Append(List other) {
  std::ranges::move(other.rows, std::back_inserter(rows));
  json.append(json.empty() || other.json.empty() ? "" : ",").append(other.json);
}

void Printer::Add(List& list, const Record& record) const {
  if (format_ == Format::kJson) {
    list.json += list.json.empty() ? "\n  " : ",\n  ";
    list.json += ToJson(record, kOneLine);
    return;
  }
  Row& row = list.rows.emplace_back();
  for (const Column& column : list.columns) {
    const Record& value = record.at(column.field);
    row.push_back(column.count_only ? Cell{std::to_string(value.size())}
                                    : FormatField(column.field, value));
  }
}

void Printer::PrintList(List list) {
  if (format_ == Format::kJson) {
    out_ << '[' << list.json << (list.json.empty() ? "]\n" : "\n]\n");
    return;
  }
  Row headings;
  for (const Column& column : list.columns) {
    const auto index = std::ssize(headings);
    if (column.only_if_used &&
        std::ranges::all_of(list.rows, [&](const Row& row) { return SaysNothing(row[index]); })) {
      for (Row& row : list.rows) row.erase(row.begin() + index);
    } else {
      headings.push_back({column.heading});
    }
  }
  list.rows.insert(list.rows.begin(), std::move(headings));
  out_ << LayOutTable(std::move(list.rows), terminal_);
}

void Printer::PrintItem(std::span<const Column> columns, const Record& record) {
  List list{columns};
  Add(list, record);
  PrintList(std::move(list));
}

void Printer::PrintObject(const Record& record) {
  PrintFields(record, format_ == Format::kJson ? std::vector<Row>() : ObjectFields(record));
}

void Printer::PrintStatus(const Record& status) { PrintFields(status, StatusFields(status)); }

void Printer::PrintOutcome(const Record& record, std::string_view sentence) {
  out_ << (format_ == Format::kJson ? ToJson(record, 2) : Printable(sentence)) << '\n';
}

void Printer::PrintDifferences(const Record& differences) {
  if (format_ == Format::kJson) return;
  for (const Record& difference : differences) {
    out_ << Printable(FormatDifference(difference)) << '\n';
  }
  out_.flush();
}

void Printer::PrintLosses(const Record& losses) {
  if (format_ == Format::kJson) return;
  for (const Record& loss : losses) {
    out_ << "needs --force: " << Printable(loss.at("detail").get<std::string>()) << '\n';
  }
}

void Printer::PrintEvent(const Record& event) {
  if (format_ == Format::kJson) {
    out_ << ToJson(event, kOneLine) << '\n';
    return;
  }
  auto text = [&](const char* field) { return event.at(field).get<std::string>(); };
  out_ << Printable(fmt::format("{}  {}  {:<7}  {}{}", event.at("revision").dump(), text("time"),
                                text("severity"), text("message"),
                                text("caller").empty() ? "" : " (by " + text("caller") + ")"))
       << '\n';
}

void Printer::PrintFields(const Record& record, std::vector<Row> fields) {
  out_ << (format_ == Format::kJson ? ToJson(record, 2) + '\n'
                                    : LayOutFields(std::move(fields), terminal_));
}

}  // namespace ualink::ctl

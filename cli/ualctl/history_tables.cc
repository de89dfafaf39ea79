// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/history_tables.h"

#include <nlohmann/json.hpp>

namespace ualink::ctl {

void PrintSection(std::span<const Column> columns, const Record& records, Context& context) {
  if (records.empty()) return;
  Printer::List list{.columns = columns};
  for (const Record& record : records) context.printer.Add(list, record);
  context.out << '\n';
  context.printer.PrintList(std::move(list));
}

void PrintEventSection(const Record& events, Context& context) {
  const Column columns[] = {{"TIME", "time"}, {"SEVERITY", "severity"}, {"EVENT", "message"}};
  PrintSection(columns, events, context);
}

}  // namespace ualink::ctl

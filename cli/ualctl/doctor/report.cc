// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/text.h"

namespace ualink::ctl {

std::string Check::Text(size_t most) const {
  std::string text = fmt::format("{:<8} {:<13} {}\n", result(), name, Printable(summary));
  for (const std::vector<std::string>* lines : {&failures, &notes}) {
    for (size_t i = 0; i < std::min(lines->size(), most); ++i) {
      text +=
          fmt::format("{:9}{} {}\n", "", lines == &failures ? '!' : '-', Printable((*lines)[i]));
    }
    if (lines->size() > most) text += fmt::format("{:11}and {} more\n", "", lines->size() - most);
  }
  return text;
}

std::string AcceptanceReport::Verdict() const {
  if (std::ranges::any_of(checks, [](const Check& check) { return !check.failures.empty(); })) {
    return "failed";
  }
  return std::ranges::any_of(checks, &Check::skipped) ? "incomplete" : "passed";
}

std::string AcceptanceReport::Text() const {
  std::string text = fmt::format(
      "Acceptance test of domain {}: {}\n\nStarted  {}\nProfile  {}\nManager  {}\nDevices  {}\n\n",
      Printable(domain), Verdict(), started, Printable(profile), Printable(manager_version),
      simulated ? "simulated: no frame was sent" : "as their agents report");
  for (const Check& check : checks) text += check.Text(SIZE_MAX);
  text += "\nVersions\n";
  for (const auto& [part, versions] : parts) {
    text += Printable(fmt::format("  {:<14} {}", part, versions)) + '\n';
  }
  return text;
}

Record AcceptanceReport::Json() const {
  Record record = {{"verdict", Verdict()},      {"domain", domain},
                   {"profile", profile},        {"manager_version", manager_version},
                   {"started", started},        {"simulated", simulated},
                   {"checks", Record::array()}, {"parts", Record::array()}};
  for (const Check& check : checks) {
    record["checks"].push_back({{"name", check.name},
                                {"result", check.result()},
                                {"summary", check.summary},
                                {"failures", check.failures},
                                {"notes", check.notes}});
  }
  for (const auto& [part, versions] : parts) {
    record["parts"].push_back({{"part", part}, {"versions", versions}});
  }
  return record;
}

}  // namespace ualink::ctl

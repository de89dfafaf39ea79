// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/ualctl/record.h"
#include "cli/ualctl/table.h"

namespace ualink::ctl {

// The text of a cell whose value is absent.
inline constexpr std::string_view kNothing = "-";

inline Cell Text(const std::string& text) { return {text.empty() ? std::string(kNothing) : text}; }

// A record's field for people. The field's name tells units and states apart from other values.
Cell FormatField(std::string_view field, const Record& value);

// Such as `create vpod "train": accelerators 0-3`.
std::string FormatDifference(const Record& difference);

// Three figures at most: 950, 1.25k, 38.4M. `gap` stands after the figures.
std::string Short(double number, std::string_view gap = "");

// A phrase such as "node[0-3]: no answer" for each distinct detail in a list of device conditions.
std::vector<std::string> GroupConditions(const Record& conditions);

// Those phrases on one line, however many there are.
std::string SummariseConditions(const Record& conditions);

// A line for each of the first few open findings.
std::vector<std::string> SummariseFindings(const Record& findings);

}  // namespace ualink::ctl

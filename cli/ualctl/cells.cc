// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"
#include "common/domain/id_list.h"

namespace ualink::ctl {
namespace {

Tone ToneOfState(std::string_view word) {
  for (std::string_view alarm : {"down", "partitioned", "quarantined", "unreachable"}) {
    if (word == alarm) return Tone::kAlarm;
  }
  for (std::string_view fine : {"active", "free", "healthy", "info", "ready", "up"}) {
    if (word == fine) return Tone::kPlain;
  }
  return Tone::kWarning;
}

Cell FormatCount(uint32_t up, uint32_t total) {
  return {fmt::format("{}/{} up", up, total), up == total ? Tone::kPlain
                                              : up == 0   ? Tone::kAlarm
                                                          : Tone::kWarning};
}

std::string FormatNumber(std::string_view field, const Record& number) {
  const bool bytes = field.ends_with("_bytes");
  if (!bytes && !field.ends_with("_mbps")) return number.dump();
  if (number == 0) return "";
  return bytes ? fmt::format("{:g} GB", number.get<double>() / 1e9)
               : fmt::format("{:g}G", number.get<double>() / 1e3);
}

std::string FormatPart(const Record& part) {
  return part.at("kind").get<std::string>() + " " + part.at("name").get<std::string>();
}

std::string FormatAge(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_sec, text, &time, nullptr)) return text;
  const absl::Duration age = std::max(absl::Now() - time, absl::ZeroDuration());
  return absl::FormatDuration(absl::Trunc(age, absl::Seconds(1))) +
         (age < absl::Seconds(1) ? "s ago" : " ago");
}

std::string FormatList(const Record& list) {
  if (list.empty()) return "";
  if (list.front().is_number()) return FormatIdList(list.get<std::vector<uint32_t>>());
  if (list.front().is_string()) return FoldNames(list.get<std::vector<std::string>>());
  if (list.front().contains("open_time"))
    return fmt::to_string(fmt::join(SummariseFindings(list), "; "));
  if (list.front().contains("detail"))
    return fmt::to_string(fmt::join(GroupConditions(list), "; "));
  std::vector<std::string> parts;
  for (const Record& part : list) parts.push_back(FormatPart(part));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string FormatLabels(const Record& labels) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels.items()) {
    pairs.push_back(fmt::format("{}={}", key, value.get<std::string>()));
  }
  return fmt::to_string(fmt::join(pairs, ", "));
}

std::string FormatValue(std::string_view field, const Record& value) {
  if (field == "part" && value.is_object()) return FormatPart(value);
  if (field == "last_contact") return FormatAge(value);
  if ((field == "current" || field == "drained" || field == "encrypted" || field == "out_of_use" ||
       field == "reduce") &&
      value == false)
    return "";
  if ((field == "code" || field == "fault") && value == "unspecified") return "";
  if (field == "fitness" && (value == "fit" || value == "unspecified")) return "";
  if (field == "source" && (value == "lldp" || value == "unspecified")) return "";
  if ((field == "key_count" || field.starts_with("reduce_")) && value == 0) return "";
  if (field == "bandwidth_floor" && value == "0/1") return "";
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number()) return FormatNumber(field, value);
  return value.is_array() ? FormatList(value) : FormatLabels(value);
}

}  // namespace

Cell FormatField(std::string_view field, const Record& value) {
  if (value.contains("up") && value.at("up").is_number())
    return FormatCount(value.at("up"), value.at("total"));
  std::string text = FormatValue(field, value);
  if (text.empty()) return {std::string(kNothing)};
  const Tone tone = field == "state" || field == "health" || field == "severity" ? ToneOfState(text)
                                                                                 : Tone::kPlain;
  return {std::move(text), tone};
}

std::string FormatDifference(const Record& difference) {
  const std::string detail = difference.at("detail");
  return fmt::format("{} vpod {}{}{}", difference.at("kind").get<std::string>(),
                     Quoted(difference.at("vpod").get<std::string>()), detail.empty() ? "" : ": ",
                     detail);
}

std::string Short(double number, std::string_view gap) {
  std::string_view prefix;
  for (const std::string_view next : {"k", "M", "G", "T", "P", "E"}) {
    if (number < 999.5) break;
    number /= 1000;
    prefix = next;
  }
  return fmt::format("{:.3g}{}{}", number, gap, prefix);
}

std::vector<std::string> GroupConditions(const Record& conditions) {
  using Group = std::pair<std::string, std::vector<std::string>>;
  std::vector<Group> groups;
  for (const Record& condition : conditions) {
    const std::string detail = condition.at("detail");
    auto group = std::ranges::find(groups, detail, &Group::first);
    if (group == groups.end()) group = groups.insert(group, {detail, {}});
    group->second.push_back(condition.at("name"));
  }

  std::vector<std::string> phrases;
  for (const auto& [detail, names] : groups) {
    phrases.push_back(FoldNames(names) + (detail.empty() ? "" : ": " + detail));
  }
  return phrases;
}

std::vector<std::string> SummariseFindings(const Record& findings) {
  constexpr size_t kMaxLines = 10;
  std::vector<std::string> lines;
  for (const Record& finding : findings) {
    if (lines.size() == kMaxLines) {
      lines.push_back(fmt::format("and {} more; see ualctl doctor", findings.size() - kMaxLines));
      break;
    }
    lines.push_back(fmt::format("{} (found {}{})", finding.at("message").get<std::string>(),
                                FormatAge(finding.at("open_time")),
                                finding.at("out_of_use") == true ? ", out of use" : ""));
  }
  return lines;
}

std::string SummariseConditions(const Record& conditions) {
  constexpr size_t kMaxPhrases = 3;
  std::vector<std::string> phrases = GroupConditions(conditions);
  if (phrases.size() > kMaxPhrases) {
    phrases.resize(kMaxPhrases);
    phrases.push_back(fmt::format("{} devices in all", conditions.size()));
  }
  return fmt::to_string(fmt::join(phrases, "; "));
}

}  // namespace ualink::ctl

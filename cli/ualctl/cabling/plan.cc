// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/plan.h"

#include <iconv.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "cli/ualctl/cabling/csv_plan.h"
#include "cli/ualctl/cabling/dot_plan.h"
#include "cli/ualctl/files.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

absl::Status BadFile(const std::string& source, std::string_view problem) {
  return absl::InvalidArgumentError(fmt::format("{}: {}", source, problem));
}

// What a spreadsheet calls Unicode text. Damaged input stays as it is, and is refused for its NULs.
void DecodeUtf16(std::string& bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) return;
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left == 0) bytes = text.substr(0, text.size() - out_left);
}

absl::StatusOr<std::string> ToPlainText(const std::string& source, std::string bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    return BadFile(source, "this is a workbook or an archive, not text; save the sheet as CSV");
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) DecodeUtf16(bytes);
  if (bytes.find('\0') != std::string::npos) {
    return BadFile(source,
                   "has NUL bytes, as in a binary file, UTF-32, or UTF-16 without a byte order "
                   "mark; save it as UTF-8");
  }
  // Byte order marks, no-break spaces, zero-width spaces, and each system's line ends.
  return absl::StrReplaceAll(bytes, {{"\xef\xbb\xbf", ""},
                                     {"\xc2\xa0", " "},
                                     {"\xe2\x80\x8b", ""},
                                     {"\r\n", "\n"},
                                     {"\r", "\n"}});
}

}  // namespace

PortName PortName::Key() const {
  return {absl::AsciiStrToLower(device), absl::AsciiStrToLower(port)};
}

absl::Status Plan::ErrorAt(size_t line, std::string_view problem) const {
  return BadFile(fmt::format("{}:{}", source, line), problem);
}

absl::Status Plan::Add(const std::array<std::string, 4>& device_port_device_port, size_t line) {
  if (cables.size() == kMaxPlanCables) {
    return ErrorAt(line, fmt::format("more than the limit of {} cables; give each domain a plan "
                                     "of its own",
                                     kMaxPlanCables));
  }
  std::array<std::string, 4> names;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string_view name = ToStd(absl::StripAsciiWhitespace(device_port_device_port[i]));
    if (name.size() > kMaxPlanName) {
      return ErrorAt(line, fmt::format("{} is longer than the limit of {} bytes; check the quotes",
                                       Quoted(name), kMaxPlanName));
    }
    names[i] = Printable(name);
  }
  cables.push_back({{{{names[0], names[1]}, {names[2], names[3]}}}, line});
  return absl::OkStatus();
}

absl::StatusOr<Plan> ParsePlan(const std::string& source, std::string bytes) {
  ASSIGN_OR_RETURN(const std::string text, ToPlainText(source, std::move(bytes)));
  Plan plan{source};
  if (!absl::StripAsciiWhitespace(text).empty()) {
    RETURN_IF_ERROR(LooksLikeDot(text) ? ParseDotPlan(text, plan) : ParseCsvPlan(text, plan));
  }
  if (plan.cables.empty()) {
    return BadFile(source, "lists no cable; ualctl cabling export shows what a plan looks like");
  }
  return plan;
}

absl::StatusOr<Plan> ReadPlan(const std::string& path) {
  absl::StatusOr<std::string> bytes = ReadInput(path, kMaxPlanBytes);
  // Exit status 1 is kept for cables that differ.
  if (!bytes.ok()) return absl::InvalidArgumentError(bytes.status().message());
  return ParsePlan(InputName(path), *std::move(bytes));
}

}  // namespace ualink::ctl

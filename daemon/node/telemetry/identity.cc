// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/telemetry/identity.h"

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"

namespace ualink {
namespace {

constexpr std::string_view kPlaceholders[] = {"0123456789",
                                              "default string",
                                              "n/a",
                                              "none",
                                              "not specified",
                                              "system product name",
                                              "system serial number",
                                              "to be filled by o.e.m."};

std::string ReadLabel(const std::filesystem::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  absl::StripAsciiWhitespace(&line);
  return std::ranges::count(kPlaceholders, absl::AsciiStrToLower(line)) > 0 ? "" : line;
}

}  // namespace

PartIdentity ReadIdentity(const std::filesystem::path& serial,
                          const std::filesystem::path& part_number) {
  return {ReadLabel(serial), ReadLabel(part_number)};
}

PartIdentity ReadHostIdentity() {
  return ReadIdentity("/sys/class/dmi/id/product_serial", "/sys/class/dmi/id/product_name");
}

}  // namespace ualink

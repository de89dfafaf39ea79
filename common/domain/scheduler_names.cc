// SPDX-License-Identifier: Apache-2.0
#include "common/domain/scheduler_names.h"

#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/domain/fingerprint.h"

namespace ualink {
namespace {

constexpr size_t kLongest = 63;
constexpr size_t kKept = kLongest - 17;

}  // namespace

std::string SchedulerName(std::string_view domain, std::string_view vpod) {
  // Otherwise vPod "b-c" of domain "a" and vPod "c" of domain "a-b" would share a name.
  std::string name = absl::StrReplaceAll(ToAbsl(domain), {{"-", "--"}});
  if (!vpod.empty()) name += fmt::format("-{}", vpod);
  if (name.size() <= kLongest) return name;
  return fmt::format("{}.{:016x}", name.substr(0, kKept), Fingerprint(name));
}

}  // namespace ualink

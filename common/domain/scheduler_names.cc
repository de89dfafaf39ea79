// SPDX-License-Identifier: Apache-2.0
#include "common/domain/scheduler_names.h"

#include <cstdint>

#include "absl/strings/str_replace.h"
#include "common/base/text.h"

namespace ualink {
namespace {

constexpr size_t kLongest = 63;
constexpr size_t kKept = kLongest - 17;

// FNV-1a. Every node and every release must give the same value, which std::hash does not promise.
uint64_t Fingerprint(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace

std::string SchedulerName(std::string_view domain, std::string_view vpod) {
  // Otherwise vPod "b-c" of domain "a" and vPod "c" of domain "a-b" would share a name.
  std::string name = absl::StrReplaceAll(ToAbsl(domain), {{"-", "--"}});
  if (!vpod.empty()) name += fmt::format("-{}", vpod);
  if (name.size() <= kLongest) return name;
  return fmt::format("{}.{:016x}", name.substr(0, kKept), Fingerprint(name));
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/pin_cache.h"

#include <algorithm>

namespace ualink::ofi {
namespace {

// Each takes a descriptor.
constexpr size_t kMaxPins = 128;
// What the program has freed stays in RAM while it is pinned.
constexpr size_t kMaxIdlePinnedBytes = 256 << 20;

}  // namespace

Bytes AlignedForWindow(ConstBytes bytes) {
  const size_t skew = reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(uint64_t);
  return {const_cast<std::byte*>(bytes.data()) - skew, bytes.size() + skew};
}

Pinned PinCache::Find(ConstBytes bytes) {
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    const ConstBytes pinned = entry->window->bytes();
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(pinned.data());
    if (!entry->reusable || offset > pinned.size() || bytes.size() > pinned.size() - offset)
      continue;
    entry->reusable = entry->window->PinsAreCurrent(offset, bytes.size());
    if (!entry->reusable) continue;
    entries_.splice(entries_.begin(), entries_, entry);
    return {entry->window, offset};
  }
  return {};
}

int PinCache::TryToAdd(Bytes bytes, bool writable) {
  try {
    // A read-only pin is for one use: a later write could give the program other pages.
    entries_.push_front({writable ? std::make_shared<Window>(device_, bytes, UALINK_RIGHT_READ)
                                  : std::make_shared<Window>(device_, ReadOnly{}, bytes),
                         writable});
    return 0;
  } catch (const Error& error) {
    return error.result();
  }
}

Pinned PinCache::Pin(ConstBytes bytes, bool writable) {
  if (Pinned found = Find(bytes); found.window) return found;
  Shrink(kMaxPins - 1, kMaxIdlePinnedBytes);
  if (entries_.size() == kMaxPins) return {};

  const Bytes aligned = AlignedForWindow(bytes);
  int result = TryToAdd(aligned, true);
  if (result == -ENOMEM || result == -EMFILE) {
    Clear();
    result = TryToAdd(aligned, true);
  }
  if (result == -EFAULT && !writable) result = TryToAdd(aligned, false);
  if (result != 0) return {};
  return {entries_.front().window, aligned.size() - bytes.size()};
}

void PinCache::Shrink(size_t entries, size_t idle_bytes) {
  const auto idle = [](const Entry& entry) { return entry.window.use_count() == 1; };
  size_t kept = entries_.size() - std::ranges::count_if(entries_, idle);
  size_t bytes = 0;
  entries_.remove_if([&](const Entry& entry) {
    if (!idle(entry)) return false;
    return !entry.reusable || ++kept > entries ||
           (bytes += entry.window->bytes().size()) > idle_bytes;
  });
}

}  // namespace ualink::ofi

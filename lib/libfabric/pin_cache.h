// SPDX-License-Identifier: Apache-2.0
// Keeps callers' buffers pinned from one transfer to the next. Before each use the driver confirms
// that the pages are still the ones at that address, so nothing has to watch munmap() or malloc.
#pragma once

#include <list>
#include <memory>

#include "lib/libfabric/protocol.h"

namespace ualink::ofi {

// Bytes within a window that peers may read, and that lives at least as long as this.
struct Pinned {
  std::shared_ptr<Window> window;
  uint64_t offset = 0;
};

// The bytes, extended downwards to where a window may start.
Bytes AlignedForWindow(ConstBytes bytes);

class PinCache {
 public:
  explicit PinCache(const Device& device) : device_(device) {}

  // Has no window if a limit is in the way; the caller must copy then.
  Pinned Pin(ConstBytes bytes, bool writable);
  // Lets go of what is not in use, to make room under the process's limits.
  void Clear() { Shrink(0, 0); }

 private:
  struct Entry {
    std::shared_ptr<Window> window;
    bool reusable;
  };

  Pinned Find(ConstBytes bytes);
  int TryToAdd(Bytes bytes, bool writable);
  void Shrink(size_t entries, size_t idle_bytes);

  const Device& device_;
  std::list<Entry> entries_;  // the last used comes first
};

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/one_sided.h"

namespace ualink::ofi {

template <typename Issue>
void OneSided::Start(const Access& access, Issue issue) {
  const size_t length = access.completion.entry.len;
  if (length == 0) return Finish(access, 0);
  Attachment window;
  uint64_t offset = 0;
  try {
    const KeyEntry& entry = access.peer->LookUp(access.key);
    offset = access.address - entry.base;
    if (offset > entry.length || length > entry.length - offset) {
      throw Error(UALINK_STATUS_OUT_OF_RANGE);
    }
    offset += entry.offset;
    window = access.peer->Attach(entry.window);
  } catch (const Error& error) {
    return Finish(access, error.result());
  }
  issue(Target{*window, offset}, [this, access, window](int result) { Finish(access, result); });
}

void OneSided::Finish(const Access& access, int result) {
  if (result != 0 || !access.data) return reporter_.Complete(access.completion, result);
  const fi_cq_tagged_entry& entry = access.completion.entry;
  const Record notice = {.kind = Record::Kind::kRemoteWrite,
                         .flags = entry.flags & FI_ATOMIC ? Record::kAtomic : uint16_t{0},
                         .tag = entry.len,
                         .data = *access.data};
  sender_.SendOrQueue({access.peer, notice, {}, access.completion});
}

void OneSided::Read(const Access& access, Bytes to) {
  Start(access, [&](Target from, Engine::Done done) { engine_.Load(from, to, std::move(done)); });
}

void OneSided::Write(const Access& access, ConstBytes from) {
  Start(access, [&](Target to, Engine::Done done) { engine_.Store(to, from, std::move(done)); });
}

void OneSided::Atomics(const Access& access, std::span<const AtomicOperation> operations,
                       std::byte* earlier) {
  Start(access, [&](Target words, Engine::Done done) {
    engine_.Atomics(words, operations, earlier, std::move(done));
  });
}

}  // namespace ualink::ofi

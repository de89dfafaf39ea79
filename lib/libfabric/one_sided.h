// SPDX-License-Identifier: Apache-2.0
// RMA and atomics. They are the fabric's own loads, stores and atomics, so the target's process
// takes no part, and a completion means that they have taken effect.
#pragma once

#include "lib/libfabric/sender.h"

namespace ualink::ofi {

class OneSided {
 public:
  struct Access {
    Peer* peer;
    uint64_t key;
    uint64_t address;
    Completion completion;         // its `len` is the access's
    std::optional<uint64_t> data;  // for the target's completion queue
  };

  OneSided(Engine& engine, Sender& sender, Reporter& reporter)
      : engine_(engine), sender_(sender), reporter_(reporter) {}

  void Read(const Access& access, Bytes to);
  void Write(const Access& access, ConstBytes from);
  void Atomics(const Access& access, std::span<const AtomicOperation> operations,
               std::byte* earlier);

 private:
  // Calls `issue` with the target and the callback, unless the access ends before that.
  template <typename Issue>
  void Start(const Access& access, Issue issue);
  void Finish(const Access& access, int result);

  Engine& engine_;
  Sender& sender_;
  Reporter& reporter_;
};

}  // namespace ualink::ofi

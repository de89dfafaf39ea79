// SPDX-License-Identifier: Apache-2.0
// Runs an endpoint's loads, stores and atomics on its queue, for memory that need not be
// registered.
//
// A job is one or more entries of the queue. Small data is copied through the cells of a staging
// region. Large data is pinned, or else goes through the cells piece by piece. A job's callback
// runs only in Poll(), so the other methods may be called from anywhere.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "lib/libfabric/pin_cache.h"

namespace ualink::ofi {

// Bytes of a peer's window. `import` is a number that the engine's queue knows.
struct Target {
  int import;
  uint64_t offset;
};

struct AtomicOperation {
  ualink_atomic_op op;
  uint32_t width = sizeof(uint64_t);
  uint64_t operand = 0;
  uint64_t compare = 0;
};

// Keeps a number from Engine::Attach() valid.
using Attachment = std::shared_ptr<const int>;

class Engine {
 public:
  // Takes a result of libualink.
  using Done = std::function<void(int)>;

  static constexpr size_t kMaxAtomicWords = 64;

  Engine(const Device& device, PinCache& pins);
  ~Engine();

  Queue& queue() { return queue_; }
  // For a window of the same exporter as `sibling`.
  Attachment Attach(int sibling, Handle window);

  // Whether one more job can start without waiting for others to end.
  bool HasRoom() const;
  bool has_finished_jobs() const { return !finished_.empty(); }

  void Load(Target from, Bytes to, Done done);
  // Up to kMaxEagerBytes are copied before this returns.
  void Store(Target to, ConstBytes from, Done done);
  // Stores up to kMaxRecordBytes, and then runs `signal` on the word at `signal_offset`.
  void StoreAndSignal(Target to, ConstBytes from, uint64_t signal_offset,
                      const AtomicOperation& signal, Done done);
  // On consecutive words. `earlier`, unless it is null, gets what they held.
  void Atomics(Target words, std::span<const AtomicOperation> operations, std::byte* earlier,
               Done done);

  // These two wait, and throw if they fail.
  void LoadNow(Target from, Bytes to);
  uint64_t AtomicNow(Target word, const AtomicOperation& operation);

  // Starts what waited for room, and hands all new entries to the driver.
  void Submit();
  // Takes completions, and runs callbacks.
  void Poll();

 private:
  struct Job {
    Done done;
    int result = 0;
    size_t entries = 0;  // in the queue

    // Of a load or store.
    ualink_opcode opcode = UALINK_OP_LOAD;
    Target target = {};
    Bytes unissued;
    Pinned pinned;
  };
  using JobPointer = std::shared_ptr<Job>;

  // What an entry's user_data stands for.
  struct Slot {
    JobPointer job;
    std::byte* cell = nullptr;
    Bytes destination;  // for what arrives in the cell, or else in the completion
  };

  static JobPointer NewJob(Done done);
  JobPointer Transfer(ualink_opcode opcode, Target target, Bytes local, Done done);
  void IssueWaiting();
  void IssuePiece(const JobPointer& job);
  void IssueStore(const JobPointer& job, Target to, ConstBytes bytes);
  void IssueAtomic(const JobPointer& job, Target word, const AtomicOperation& operation,
                   std::byte* earlier);
  void MakeRoom(uint32_t entries);
  std::byte* TakeCell();
  ualink_sqe* TakeEntry(Slot slot);
  void Reap();
  void Retire(Slot& slot, int result);
  void AwaitCompletion();
  void Await(const Job& job);

  // First, since attachments and jobs use it until they are destroyed.
  Queue queue_;
  Region staging_;
  PinCache& pins_;
  std::map<HandleKey, Attachment> attachments_;
  std::vector<std::byte*> free_cells_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> free_slots_;
  std::deque<JobPointer> waiting_;  // for cells
  std::deque<JobPointer> finished_;
};

}  // namespace ualink::ofi

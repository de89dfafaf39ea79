// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/engine.h"

#include <algorithm>

namespace ualink::ofi {
namespace {

constexpr uint32_t kQueueEntries = 1024;
constexpr size_t kCells = 256;
constexpr size_t kMaxAttachments = 4096;

}  // namespace

Engine::Engine(const Device& device, PinCache& pins)
    : queue_(device, kQueueEntries),
      staging_(device, kCells * kMaxRecordBytes),
      pins_(pins),
      slots_(kQueueEntries) {
  for (size_t i = 0; i < kCells; ++i) free_cells_.push_back(&staging_.bytes()[i * kMaxRecordBytes]);
  for (uint32_t i = 0; i < kQueueEntries; ++i) free_slots_.push_back(i);
}

// The caller is never told when an injected message has left, so it may close at any time.
Engine::~Engine() {
  while (ualink_queue_submit(queue_.get(), queue_.pending(), UALINK_FOREVER) == -EINTR) {
  }
}

Attachment Engine::Attach(int sibling, Handle window) {
  if (auto found = attachments_.find(KeyOf(window)); found != attachments_.end()) {
    return found->second;
  }
  if (attachments_.size() == kMaxAttachments) attachments_.clear();
  const auto detach = [this](const int* number) {
    ualink_queue_detach(queue_.get(), *number);
    delete number;
  };
  const int number = queue_.Attach(sibling, window);
  return attachments_[KeyOf(window)] = Attachment(new int(number), detach);
}

bool Engine::HasRoom() const {
  return free_slots_.size() >= kMaxAtomicWords && !free_cells_.empty();
}

Engine::JobPointer Engine::NewJob(Done done) {
  JobPointer job = std::make_shared<Job>();
  job->done = std::move(done);
  return job;
}

void Engine::Load(Target from, Bytes to, Done done) {
  Transfer(UALINK_OP_LOAD, from, to, std::move(done));
}

void Engine::Store(Target to, ConstBytes from, Done done) {
  Transfer(UALINK_OP_STORE, to, {const_cast<std::byte*>(from.data()), from.size()},
           std::move(done));
}

Engine::JobPointer Engine::Transfer(ualink_opcode opcode, Target target, Bytes local, Done done) {
  JobPointer job = NewJob(std::move(done));
  job->opcode = opcode;
  job->target = target;
  if (local.size() > kMaxEagerBytes) job->pinned = pins_.Pin(local, opcode == UALINK_OP_LOAD);
  if (job->pinned.window) {
    MakeRoom(1);
    (opcode == UALINK_OP_LOAD ? ualink_prep_load : ualink_prep_store)(
        TakeEntry({job}), target.import, target.offset, local.size(), job->pinned.window->fd(),
        job->pinned.offset);
    return job;
  }
  job->unissued = local;
  if (local.size() <= kMaxEagerBytes) {
    IssuePiece(job);
  } else {
    waiting_.push_back(job);
    IssueWaiting();
  }
  return job;
}

// Leaves half the room to small jobs.
void Engine::IssueWaiting() {
  while (!waiting_.empty() && free_cells_.size() > kCells / 2 &&
         free_slots_.size() > kQueueEntries / 2) {
    const JobPointer& job = waiting_.front();
    if (job->result == 0) {
      IssuePiece(job);
    } else {
      job->unissued = {};
      if (job->entries == 0) finished_.push_back(job);
    }
    if (job->unissued.empty()) waiting_.pop_front();
  }
}

void Engine::IssuePiece(const JobPointer& job) {
  const Bytes piece = job->unissued.first(std::min(job->unissued.size(), kMaxEagerBytes));
  const Target target = job->target;
  MakeRoom(1);
  if (job->opcode == UALINK_OP_STORE) {
    IssueStore(job, target, piece);
  } else if (piece.size() <= UALINK_MAX_INLINE_LOAD) {
    ualink_prep_load_inline(TakeEntry({job, nullptr, piece}), target.import, target.offset,
                            piece.size());
  } else {
    std::byte* cell = TakeCell();
    ualink_prep_load(TakeEntry({job, cell, piece}), target.import, target.offset, piece.size(),
                     staging_.fd(), cell - staging_.bytes().data());
  }
  job->unissued = job->unissued.subspan(piece.size());
  job->target.offset += piece.size();
}

void Engine::IssueStore(const JobPointer& job, Target to, ConstBytes bytes) {
  if (bytes.size() <= UALINK_MAX_INLINE_STORE) {
    return ualink_prep_store_inline(TakeEntry({job}), to.import, to.offset, bytes.size(),
                                    bytes.data());
  }
  std::byte* cell = TakeCell();
  std::ranges::copy(bytes, cell);
  ualink_prep_store(TakeEntry({job, cell}), to.import, to.offset, bytes.size(), staging_.fd(),
                    cell - staging_.bytes().data());
}

void Engine::StoreAndSignal(Target to, ConstBytes from, uint64_t signal_offset,
                            const AtomicOperation& signal, Done done) {
  const JobPointer job = NewJob(std::move(done));
  MakeRoom(2);
  IssueStore(job, to, from);
  ualink_prep_signal(TakeEntry({job}), to.import, signal_offset, signal.width, signal.op,
                     signal.operand, signal.compare);
}

void Engine::IssueAtomic(const JobPointer& job, Target word, const AtomicOperation& operation,
                         std::byte* earlier) {
  ualink_prep_atomic(TakeEntry({job, nullptr, Bytes(earlier, earlier ? operation.width : 0)}),
                     word.import, word.offset, operation.width, operation.op, operation.operand,
                     operation.compare, earlier ? UALINK_SQE_FETCH : 0);
}

void Engine::Atomics(Target words, std::span<const AtomicOperation> operations, std::byte* earlier,
                     Done done) {
  const JobPointer job = NewJob(std::move(done));
  MakeRoom(operations.size());
  for (const AtomicOperation& operation : operations) {
    IssueAtomic(job, words, operation, earlier);
    words.offset += operation.width;
    if (earlier) earlier += operation.width;
  }
}

void Engine::LoadNow(Target from, Bytes to) { Await(*Transfer(UALINK_OP_LOAD, from, to, {})); }

uint64_t Engine::AtomicNow(Target word, const AtomicOperation& operation) {
  const JobPointer job = NewJob({});
  uint64_t earlier = 0;
  MakeRoom(1);
  IssueAtomic(job, word, operation, reinterpret_cast<std::byte*>(&earlier));
  Await(*job);
  return earlier;
}

void Engine::Await(const Job& job) {
  while (job.entries > 0) AwaitCompletion();
  if (job.result != 0) throw Error(job.result);
}

void Engine::AwaitCompletion() {
  queue_.Submit(1);
  Reap();
}

void Engine::MakeRoom(uint32_t entries) {
  while (free_slots_.size() < entries) AwaitCompletion();
}

std::byte* Engine::TakeCell() {
  while (free_cells_.empty()) AwaitCompletion();
  std::byte* cell = free_cells_.back();
  free_cells_.pop_back();
  return cell;
}

ualink_sqe* Engine::TakeEntry(Slot slot) {
  ualink_sqe* entry = queue_.Next();
  entry->user_data = free_slots_.back();
  free_slots_.pop_back();
  ++slot.job->entries;
  slots_[entry->user_data] = std::move(slot);
  return entry;
}

void Engine::Submit() {
  IssueWaiting();
  const int result = ualink_queue_submit(queue_.get(), 0, 0);
  if (result == 0) return;
  if (result != -ENODEV) throw Error(result);
  // The accelerator is gone, so entries that the driver has not taken will never complete.
  for (Slot& slot : slots_) {
    if (slot.job) Retire(slot, UALINK_STATUS_NO_DEVICE);
  }
}

void Engine::Reap() {
  for (ualink_cqe cqe; ualink_queue_reap(queue_.get(), &cqe, 1) > 0;) {
    Slot& slot = slots_[cqe.user_data];
    free_slots_.push_back(cqe.user_data);
    if (!slot.job) continue;
    if (cqe.status == UALINK_STATUS_OK && !slot.destination.empty()) {
      std::memcpy(slot.destination.data(), slot.cell ? slot.cell : BytesOf(cqe.value).data(),
                  slot.destination.size());
    }
    Retire(slot, ualink_cqe_result(&cqe));
  }
}

void Engine::Retire(Slot& slot, int result) {
  JobPointer job = std::move(slot.job);
  if (job->result == 0) job->result = result;
  if (slot.cell) free_cells_.push_back(slot.cell);
  if (--job->entries == 0 && job->unissued.empty() && job->done) {
    finished_.push_back(std::move(job));
  }
}

void Engine::Poll() {
  Reap();
  while (!finished_.empty()) {
    const JobPointer job = std::move(finished_.front());
    finished_.pop_front();
    job->done(job->result);
  }
}

}  // namespace ualink::ofi

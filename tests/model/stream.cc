// SPDX-License-Identifier: Apache-2.0
#include "tests/model/stream.h"

#include <stdexcept>
#include <string>

namespace ualink::model {

Queue::Queue(Network& network, Route route, unsigned depth, Handler completed)
    : network_(network), completed_(std::move(completed)) {
  const auto complete = [](void* self, const model_op* op) {
    auto* queue = static_cast<Queue*>(self);
    queue->network_.Wake([queue, done = *op] { queue->completed_(done); });
  };
  queue_ = model_queue_create(network.host(route.from), static_cast<uint16_t>(route.to),
                              route.queue, depth, complete, this);
  for (int attempt = 0; !model_queue_import(queue_); ++attempt) {
    if (attempt == 1000) throw std::runtime_error("the import got no answer");
    network.Run(2 * network.plane(0).round_trip);
  }
}

Stream::Stream(Network& network, Route route, const Load& load)
    : network_(network),
      load_(load),
      buffer_(load.bytes),
      queue_(network, route, load.depth, [this](const model_op& op) { Complete(op); }) {}

void Stream::Start() {
  Measure();
  std::vector<model_op> ops(load_.depth);
  for (size_t slot = 0; slot < ops.size(); ++slot)
    ops[slot] = Next(load_.offset + slot * load_.bytes);
  queue_.Submit(ops);
}

void Stream::Measure() {
  measured_from_ = advanced_at_ = network_.now();
  longest_stall_ = total_latency_ = {};
  completions_ = 0;
}

double Stream::Gigabits() const {
  return static_cast<double>(completions_ * load_.bytes * 8) /
         static_cast<double>((network_.now() - measured_from_).count());
}

model_op Stream::Next(uint64_t offset) {
  in_flight_.push_back({network_.now()});
  return {.opcode = static_cast<uint8_t>(load_.opcode),
          .offset = offset,
          .length = load_.bytes,
          .buffer = buffer_.data(),
          .tag = oldest_ + in_flight_.size() - 1};
}

void Stream::Complete(const model_op& op) {
  if (op.status != UALINK_STATUS_OK) {
    throw std::runtime_error("an operation failed with status " + std::to_string(op.status));
  }
  ++completions_;
  total_latency_ += network_.now() - in_flight_[op.tag - oldest_].submitted_at;
  in_flight_[op.tag - oldest_].done = true;
  for (; !in_flight_.empty() && in_flight_.front().done; in_flight_.pop_front()) {
    ++oldest_;
    longest_stall_ = LongestStall();
    advanced_at_ = network_.now();
  }
  queue_.Submit(Next(op.offset));
}

}  // namespace ualink::model

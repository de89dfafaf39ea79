// SPDX-License-Identifier: Apache-2.0
// A move-only owner for a rank of <ualink/group.h>, which documents each call. A failure throws
// ualink::Error. Needs C++20.
#pragma once

#include <ualink/group.h>

#include <ualink/ualink.hpp>

namespace ualink {

class Group {
 public:
  // The options' size is filled in.
  Group(const Device& device, uint32_t rank, uint32_t ranks, ualink_group_options options = {}) {
    ualink_group* group = nullptr;
    options.size = sizeof(options);
    detail::Check(ualink_group_create(device.get(), rank, ranks, &options, &group));
    group_.reset(group);
  }

  ualink_group* get() const { return group_.get(); }
  Handle handle() const { return ualink_group_handle(get()); }
  void Join(Handle next) { Check(ualink_group_join(get(), next)); }
  void Abort() { ualink_group_abort(get()); }
  void SetTimeout(uint64_t timeout_ns) { ualink_group_set_timeout(get(), timeout_ns); }

  ualink_group_info Query() const {
    ualink_group_info info;
    Check(ualink_group_query(get(), &info, sizeof(info)));
    return info;
  }

  void Barrier() { Check(ualink_barrier(get())); }
  void Broadcast(void* data, size_t length, uint32_t root) {
    Check(ualink_broadcast(get(), data, length, root));
  }
  void AllReduce(const void* send, void* receive, size_t count, ualink_datatype type,
                 ualink_reduction op) {
    Check(ualink_all_reduce(get(), send, receive, count, type, op));
  }
  void ReduceScatter(const void* send, void* receive, size_t count, ualink_datatype type,
                     ualink_reduction op) {
    Check(ualink_reduce_scatter(get(), send, receive, count, type, op));
  }
  void AllGather(const void* send, void* receive, size_t length) {
    Check(ualink_all_gather(get(), send, receive, length));
  }
  void AllToAll(const void* send, void* receive, size_t length) {
    Check(ualink_all_to_all(get(), send, receive, length));
  }
  void AllToAll(std::span<const iovec> send, std::span<const iovec> receive) {
    if (send.size() != Query().ranks || receive.size() != send.size()) throw Error(-EINVAL);
    Check(ualink_all_to_all_v(get(), send.data(), receive.data()));
  }

  void Send(const void* data, size_t length, uint32_t to, uint32_t tag = 0) {
    Check(ualink_send(get(), data, length, to, tag));
  }
  ualink_transfer Receive(void* data, size_t length, uint32_t from, uint32_t tag = 0) {
    ualink_transfer transfer;
    Check(ualink_receive(get(), data, length, from, tag, &transfer));
    return transfer;
  }
  void StartSend(const void* data, size_t length, uint32_t to, uint32_t tag, uint64_t user_data) {
    Check(ualink_start_send(get(), data, length, to, tag, user_data));
  }
  void StartReceive(void* data, size_t length, uint32_t from, uint32_t tag, uint64_t user_data) {
    Check(ualink_start_receive(get(), data, length, from, tag, user_data));
  }
  // Nothing after a timeout or a wake.
  std::optional<ualink_transfer> FinishTransfer(uint64_t timeout_ns = UALINK_FOREVER) {
    ualink_transfer transfer;
    const int result = ualink_finish_transfer(get(), timeout_ns, &transfer);
    if (result == -EAGAIN) return std::nullopt;
    Check(result);
    return transfer;
  }
  void Wake() { ualink_group_wake(get()); }

 private:
  void Check(int result) const {
    if (result == 0) return;
    char text[UALINK_EXPLANATION_SIZE];
    ualink_group_explain(get(), result, text);
    throw Error(result, text);
  }

  std::unique_ptr<ualink_group, void (*)(ualink_group*)> group_{nullptr, ualink_group_close};
};

}  // namespace ualink

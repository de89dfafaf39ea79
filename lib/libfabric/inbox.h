// SPDX-License-Identifier: Apache-2.0
// An endpoint's own window, which its peers write into. protocol.h has the layout.
#pragma once

#include "lib/libfabric/protocol.h"

namespace ualink::ofi {

class Inbox {
 public:
  Inbox(const Device& device, size_t rings)
      : window_(device, sizeof(Layout) + rings * kRingStride),
        bytes_(window_.bytes()),
        rings_(rings) {
    const ualink_query query = device.Query();
    address_ = {window_.handle(), query.domain_id, query.vpod_id, kProtocolVersion};
  }

  const Address& address() const { return address_; }
  int fd() const { return window_.fd(); }
  size_t rings() const { return rings_; }
  Layout& layout() const { return *reinterpret_cast<Layout*>(bytes_.data()); }

  ConstBytes RecordAt(size_t ring, uint64_t position) const {
    return bytes_.subspan(RingOffset(ring, position), kMaxRecordBytes);
  }

  // From now on any peer's write makes the descriptor readable.
  void Arm() {
    window_.Arm();
    // After that, since a peer clears this word with the very store that wakes us.
    Shared(layout().sleeping) = 1;
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

 private:
  Window window_;
  Bytes bytes_;
  size_t rings_;
  Address address_ = {};
};

}  // namespace ualink::ofi

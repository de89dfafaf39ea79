// SPDX-License-Identifier: Apache-2.0
// A reliable-datagram endpoint: checks each call, passes it to the part that does such work, and
// drives those parts. calls.cc turns libfabric's many forms of a call into the few here.
#pragma once

#include <rdma/fi_endpoint.h>

#include "lib/libfabric/address_vector.h"
#include "lib/libfabric/atomics.h"
#include "lib/libfabric/one_sided.h"
#include "lib/libfabric/receiver.h"
#include "lib/libfabric/ring_reader.h"

namespace ualink::ofi {

// The arguments that all transfers have.
struct Call {
  uint64_t kind;  // the flags of its completion, such as FI_TAGGED | FI_SEND
  Bytes buffer;
  fi_addr_t peer;
  void* context = nullptr;
  std::optional<uint64_t> flags;  // none: the endpoint's defaults
  uint64_t added_flags = 0;
  uint64_t data = 0;
  bool silent = false;  // an inject, which has no completion entry if it succeeds

  uint64_t tag = 0;
  uint64_t ignore = 0;
  uint64_t address = 0;
  uint64_t key = 0;
};

struct AtomicArguments {
  AtomicCall call;
  fi_datatype type;
  fi_op op;
  size_t count;
  const void* operands;
  const void* compares = nullptr;
  void* results = nullptr;
};

class Endpoint final : public DomainObject<fid_ep>, private Progressor {
 public:
  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint() override;

  int Bind(fid_t other, uint64_t flags);
  int Control(int command, void* argument);
  int GetName(void* address, size_t* length);
  int GetOption(int level, int name, void* value, size_t* length);
  int SetOption(int level, int name, const void* value, size_t length);
  ssize_t Cancel(void* context);

  ssize_t Send(const Call& call);
  ssize_t Receive(const Call& call);
  ssize_t ReadOrWrite(const Call& call);
  ssize_t Atomics(const Call& call, const AtomicArguments& arguments);

 private:
  void Progress() override;
  void Flush() override;
  void PrepareToSleep() override;
  std::vector<int> Descriptors() override;

  void RunParts();
  void Submit();
  bool MayHoldBack() const;
  ssize_t Posted(uint64_t flags);
  ssize_t TryAgain();
  Peer& PeerAt(fi_addr_t index);
  uint64_t TransmitFlags(const Call& call) const;
  Completion CompletionOf(const Call& call, size_t length) const;
  std::optional<OneSided::Access> AccessOf(const Call& call, size_t length);

  const uint64_t capabilities_;
  uint64_t transmit_flags_;
  uint64_t receive_flags_;
  std::optional<Use<AddressVector>> addresses_;
  std::vector<Peer*> peers_by_index_;
  int64_t next_notices_ms_ = 0;
  // The sends to one peer in a row since the last Progress().
  const Peer* run_peer_ = nullptr;
  unsigned run_length_ = 0;
  // If so, a thread may sleep until a completion comes, and make no call that would send.
  bool has_slept_ = false;

  Inbox inbox_;
  Engine engine_;
  PeerTable peers_;
  Reporter reporter_;
  Sender sender_;
  Receiver receiver_;
  RingReader rings_;
  OneSided one_sided_;
};

}  // namespace ualink::ofi

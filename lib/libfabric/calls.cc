// SPDX-License-Identifier: Apache-2.0
// libfabric has up to six forms of each transfer. Here each becomes a Call.
#include "lib/libfabric/calls.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "lib/libfabric/endpoint.h"

namespace ualink::ofi {
namespace {

constexpr uint64_t kMessageSend = FI_MSG | FI_SEND;
constexpr uint64_t kMessageReceive = FI_MSG | FI_RECV;
constexpr uint64_t kTaggedSend = FI_TAGGED | FI_SEND;
constexpr uint64_t kTaggedReceive = FI_TAGGED | FI_RECV;
constexpr uint64_t kRmaRead = FI_RMA | FI_READ;
constexpr uint64_t kRmaWrite = FI_RMA | FI_WRITE;

// Builds a Call, and makes it.
class Transfer {
 public:
  Transfer(uint64_t kind, const void* buffer, size_t length, fi_addr_t peer, void* context)
      : call_{kind, {static_cast<std::byte*>(const_cast<void*>(buffer)), length}, peer, context} {}
  Transfer(uint64_t kind, const iovec* vector, size_t count, fi_addr_t peer, void* context)
      : Transfer(kind, count ? vector->iov_base : nullptr, count ? vector->iov_len : 0, peer,
                 context) {
    valid_ = count <= 1;
  }
  // From an fi_msg or one of its kind.
  template <typename Message>
  Transfer(uint64_t kind, const Message& message, uint64_t flags)
      : Transfer(kind, message.msg_iov, message.iov_count, message.addr, message.context) {
    Flags(flags, message.data);
  }

  Transfer& Flags(uint64_t flags, uint64_t data) {
    call_.flags = flags;
    call_.data = data;
    return *this;
  }
  Transfer& Data(uint64_t data) {
    call_.added_flags |= FI_REMOTE_CQ_DATA;
    call_.data = data;
    return *this;
  }
  Transfer& Inject() {
    call_.added_flags |= FI_INJECT;
    call_.silent = true;
    return *this;
  }
  Transfer& Tag(uint64_t tag, uint64_t ignore = 0) {
    call_.tag = tag;
    call_.ignore = ignore;
    return *this;
  }
  Transfer& At(uint64_t address, uint64_t key) {
    call_.address = address;
    call_.key = key;
    return *this;
  }
  template <typename Remote>
  Transfer& At(const Remote* remote, size_t count) {
    valid_ &= count == 1;
    return valid_ ? At(remote->addr, remote->key) : *this;
  }

  ssize_t On(fid_ep* endpoint) const {
    if (!valid_) return -FI_EINVAL;
    if (call_.kind & FI_SEND) return Locked<Endpoint, &Endpoint::Send>(endpoint, std::cref(call_));
    if (call_.kind & FI_RECV) {
      return Locked<Endpoint, &Endpoint::Receive>(endpoint, std::cref(call_));
    }
    return Locked<Endpoint, &Endpoint::ReadOrWrite>(endpoint, std::cref(call_));
  }
  ssize_t On(fid_ep* endpoint, const AtomicArguments& arguments) const {
    if (!valid_) return -FI_EINVAL;
    return Locked<Endpoint, &Endpoint::Atomics>(endpoint, std::cref(call_), std::cref(arguments));
  }

 private:
  Call call_;
  bool valid_ = true;
};

fi_ops_msg message_ops = {
    .size = sizeof(fi_ops_msg),
    .recv =
        [](fid_ep* ep, void* buffer, size_t length, void*, fi_addr_t peer, void* context) {
          return Transfer(kMessageReceive, buffer, length, peer, context).On(ep);
        },
    .recvv =
        [](fid_ep* ep, const iovec* vector, void**, size_t count, fi_addr_t peer, void* context) {
          return Transfer(kMessageReceive, vector, count, peer, context).On(ep);
        },
    .recvmsg = [](fid_ep* ep, const fi_msg* message,
                  uint64_t flags) { return Transfer(kMessageReceive, *message, flags).On(ep); },
    .send =
        [](fid_ep* ep, const void* buffer, size_t length, void*, fi_addr_t peer, void* context) {
          return Transfer(kMessageSend, buffer, length, peer, context).On(ep);
        },
    .sendv =
        [](fid_ep* ep, const iovec* vector, void**, size_t count, fi_addr_t peer, void* context) {
          return Transfer(kMessageSend, vector, count, peer, context).On(ep);
        },
    .sendmsg = [](fid_ep* ep, const fi_msg* message,
                  uint64_t flags) { return Transfer(kMessageSend, *message, flags).On(ep); },
    .inject =
        [](fid_ep* ep, const void* buffer, size_t length, fi_addr_t peer) {
          return Transfer(kMessageSend, buffer, length, peer, nullptr).Inject().On(ep);
        },
    .senddata =
        [](fid_ep* ep, const void* buffer, size_t length, void*, uint64_t data, fi_addr_t peer,
           void* context) {
          return Transfer(kMessageSend, buffer, length, peer, context).Data(data).On(ep);
        },
    .injectdata =
        [](fid_ep* ep, const void* buffer, size_t length, uint64_t data, fi_addr_t peer) {
          return Transfer(kMessageSend, buffer, length, peer, nullptr).Data(data).Inject().On(ep);
        },
};

fi_ops_tagged tagged_ops = {
    .size = sizeof(fi_ops_tagged),
    .recv =
        [](fid_ep* ep, void* buffer, size_t length, void*, fi_addr_t peer, uint64_t tag,
           uint64_t ignore, void* context) {
          return Transfer(kTaggedReceive, buffer, length, peer, context).Tag(tag, ignore).On(ep);
        },
    .recvv =
        [](fid_ep* ep, const iovec* vector, void**, size_t count, fi_addr_t peer, uint64_t tag,
           uint64_t ignore, void* context) {
          return Transfer(kTaggedReceive, vector, count, peer, context).Tag(tag, ignore).On(ep);
        },
    .recvmsg =
        [](fid_ep* ep, const fi_msg_tagged* message, uint64_t flags) {
          return Transfer(kTaggedReceive, *message, flags)
              .Tag(message->tag, message->ignore)
              .On(ep);
        },
    .send =
        [](fid_ep* ep, const void* buffer, size_t length, void*, fi_addr_t peer, uint64_t tag,
           void* context) {
          return Transfer(kTaggedSend, buffer, length, peer, context).Tag(tag).On(ep);
        },
    .sendv =
        [](fid_ep* ep, const iovec* vector, void**, size_t count, fi_addr_t peer, uint64_t tag,
           void* context) {
          return Transfer(kTaggedSend, vector, count, peer, context).Tag(tag).On(ep);
        },
    .sendmsg =
        [](fid_ep* ep, const fi_msg_tagged* message, uint64_t flags) {
          return Transfer(kTaggedSend, *message, flags).Tag(message->tag).On(ep);
        },
    .inject =
        [](fid_ep* ep, const void* buffer, size_t length, fi_addr_t peer, uint64_t tag) {
          return Transfer(kTaggedSend, buffer, length, peer, nullptr).Tag(tag).Inject().On(ep);
        },
    .senddata =
        [](fid_ep* ep, const void* buffer, size_t length, void*, uint64_t data, fi_addr_t peer,
           uint64_t tag, void* context) {
          return Transfer(kTaggedSend, buffer, length, peer, context).Tag(tag).Data(data).On(ep);
        },
    .injectdata =
        [](fid_ep* ep, const void* buffer, size_t length, uint64_t data, fi_addr_t peer,
           uint64_t tag) {
          return Transfer(kTaggedSend, buffer, length, peer, nullptr)
              .Tag(tag)
              .Data(data)
              .Inject()
              .On(ep);
        },
};

template <uint64_t Kind, typename Buffer>
ssize_t Rma(fid_ep* ep, Buffer* buffer, size_t length, void*, fi_addr_t peer, uint64_t address,
            uint64_t key, void* context) {
  return Transfer(Kind, buffer, length, peer, context).At(address, key).On(ep);
}

template <uint64_t Kind>
ssize_t RmaVector(fid_ep* ep, const iovec* vector, void**, size_t count, fi_addr_t peer,
                  uint64_t address, uint64_t key, void* context) {
  return Transfer(Kind, vector, count, peer, context).At(address, key).On(ep);
}

template <uint64_t Kind>
ssize_t RmaMessage(fid_ep* ep, const fi_msg_rma* message, uint64_t flags) {
  return Transfer(Kind, *message, flags).At(message->rma_iov, message->rma_iov_count).On(ep);
}

fi_ops_rma rma_ops = {
    .size = sizeof(fi_ops_rma),
    .read = Rma<kRmaRead>,
    .readv = RmaVector<kRmaRead>,
    .readmsg = RmaMessage<kRmaRead>,
    .write = Rma<kRmaWrite>,
    .writev = RmaVector<kRmaWrite>,
    .writemsg = RmaMessage<kRmaWrite>,
    .inject =
        [](fid_ep* ep, const void* buffer, size_t length, fi_addr_t peer, uint64_t address,
           uint64_t key) {
          return Transfer(kRmaWrite, buffer, length, peer, nullptr)
              .At(address, key)
              .Inject()
              .On(ep);
        },
    .writedata =
        [](fid_ep* ep, const void* buffer, size_t length, void*, uint64_t data, fi_addr_t peer,
           uint64_t address, uint64_t key, void* context) {
          return Transfer(kRmaWrite, buffer, length, peer, context)
              .At(address, key)
              .Data(data)
              .On(ep);
        },
    .injectdata =
        [](fid_ep* ep, const void* buffer, size_t length, uint64_t data, fi_addr_t peer,
           uint64_t address, uint64_t key) {
          return Transfer(kRmaWrite, buffer, length, peer, nullptr)
              .At(address, key)
              .Data(data)
              .Inject()
              .On(ep);
        },
};

Transfer AtomicTransfer(AtomicCall call, fi_addr_t peer, void* context) {
  return {FI_ATOMIC | (call == AtomicCall::kPlain ? FI_WRITE : FI_READ),
          static_cast<void*>(nullptr), 0, peer, context};
}

// Each other form of an atomic comes down to this one. Vectors that a call lacks are null.
ssize_t AtomicVectors(fid_ep* ep, Transfer transfer, AtomicCall call, fi_datatype type, fi_op op,
                      std::span<const fi_ioc> operands, std::span<const fi_ioc> compares = {},
                      std::span<const fi_ioc> results = {}) {
  const auto counted = op == FI_ATOMIC_READ ? results : operands;
  if (counted.size() != 1 || compares.size() != (call == AtomicCall::kCompare) ||
      results.size() != (call != AtomicCall::kPlain)) {
    return -FI_EINVAL;
  }
  const auto words = [](std::span<const fi_ioc> vector) {
    return vector.empty() ? nullptr : vector[0].addr;
  };
  return transfer.On(
      ep, {call, type, op, counted[0].count, words(counted), words(compares), words(results)});
}

ssize_t AtomicMessage(fid_ep* ep, AtomicCall call, const fi_msg_atomic& message, uint64_t flags,
                      std::span<const fi_ioc> compares = {}, std::span<const fi_ioc> results = {}) {
  return AtomicVectors(ep,
                       AtomicTransfer(call, message.addr, message.context)
                           .Flags(flags, message.data)
                           .At(message.rma_iov, message.rma_iov_count),
                       call, message.datatype, message.op, {message.msg_iov, message.iov_count},
                       compares, results);
}

template <AtomicCall Which>
int AtomicValid(fid_ep* /*ep*/, fi_datatype type, fi_op op, size_t* count) {
  *count = Engine::kMaxAtomicWords;
  return TranslateAtomic(Which, type, op) ? 0 : -FI_EOPNOTSUPP;
}

using enum AtomicCall;

fi_ops_atomic atomic_ops = {
    .size = sizeof(fi_ops_atomic),
    .write =
        [](fid_ep* ep, const void* operands, size_t count, void*, fi_addr_t peer, uint64_t address,
           uint64_t key, fi_datatype type, fi_op op, void* context) {
          return AtomicTransfer(kPlain, peer, context)
              .At(address, key)
              .On(ep, {kPlain, type, op, count, operands});
        },
    .writev =
        [](fid_ep* ep, const fi_ioc* operands, void**, size_t count, fi_addr_t peer,
           uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
          return AtomicVectors(ep, AtomicTransfer(kPlain, peer, context).At(address, key), kPlain,
                               type, op, {operands, count});
        },
    .writemsg = [](fid_ep* ep, const fi_msg_atomic* message,
                   uint64_t flags) { return AtomicMessage(ep, kPlain, *message, flags); },
    .inject =
        [](fid_ep* ep, const void* operands, size_t count, fi_addr_t peer, uint64_t address,
           uint64_t key, fi_datatype type, fi_op op) {
          return AtomicTransfer(kPlain, peer, nullptr)
              .At(address, key)
              .Inject()
              .On(ep, {kPlain, type, op, count, operands});
        },
    .readwrite =
        [](fid_ep* ep, const void* operands, size_t count, void*, void* results, void*,
           fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type, fi_op op,
           void* context) {
          return AtomicTransfer(kFetch, peer, context)
              .At(address, key)
              .On(ep, {kFetch, type, op, count, operands, nullptr, results});
        },
    .readwritev =
        [](fid_ep* ep, const fi_ioc* operands, void**, size_t count, fi_ioc* results, void**,
           size_t result_count, fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type,
           fi_op op, void* context) {
          return AtomicVectors(ep, AtomicTransfer(kFetch, peer, context).At(address, key), kFetch,
                               type, op, {operands, count}, {}, {results, result_count});
        },
    .readwritemsg =
        [](fid_ep* ep, const fi_msg_atomic* message, fi_ioc* results, void**, size_t result_count,
           uint64_t flags) {
          return AtomicMessage(ep, kFetch, *message, flags, {}, {results, result_count});
        },
    .compwrite =
        [](fid_ep* ep, const void* operands, size_t count, void*, const void* compares, void*,
           void* results, void*, fi_addr_t peer, uint64_t address, uint64_t key, fi_datatype type,
           fi_op op, void* context) {
          return AtomicTransfer(kCompare, peer, context)
              .At(address, key)
              .On(ep, {kCompare, type, op, count, operands, compares, results});
        },
    .compwritev =
        [](fid_ep* ep, const fi_ioc* operands, void**, size_t count, const fi_ioc* compares, void**,
           size_t compare_count, fi_ioc* results, void**, size_t result_count, fi_addr_t peer,
           uint64_t address, uint64_t key, fi_datatype type, fi_op op, void* context) {
          return AtomicVectors(ep, AtomicTransfer(kCompare, peer, context).At(address, key),
                               kCompare, type, op, {operands, count}, {compares, compare_count},
                               {results, result_count});
        },
    .compwritemsg =
        [](fid_ep* ep, const fi_msg_atomic* message, const fi_ioc* compares, void**,
           size_t compare_count, fi_ioc* results, void**, size_t result_count, uint64_t flags) {
          return AtomicMessage(ep, kCompare, *message, flags, {compares, compare_count},
                               {results, result_count});
        },
    .writevalid = AtomicValid<kPlain>,
    .readwritevalid = AtomicValid<kFetch>,
    .compwritevalid = AtomicValid<kCompare>,
};

fi_ops_ep endpoint_ops = {
    .size = sizeof(fi_ops_ep),
    .cancel = Locked<Endpoint, &Endpoint::Cancel>,
    .getopt = Locked<Endpoint, &Endpoint::GetOption>,
    .setopt = Locked<Endpoint, &Endpoint::SetOption>,
    .tx_ctx = Unsupported,
    .rx_ctx = Unsupported,
    .rx_size_left = Unsupported,
    .tx_size_left = Unsupported,
};

fi_ops_cm connection_ops = {
    .size = sizeof(fi_ops_cm),
    .setname = Unsupported,
    .getname = Locked<Endpoint, &Endpoint::GetName>,
    .getpeer = Unsupported,
    .connect = Unsupported,
    .listen = Unsupported,
    .accept = Unsupported,
    .reject = Unsupported,
    .shutdown = Unsupported,
    .join = Unsupported,
};

}  // namespace

void SetEndpointOps(fid_ep& endpoint) {
  endpoint.ops = &endpoint_ops;
  endpoint.cm = &connection_ops;
  endpoint.msg = &message_ops;
  endpoint.tagged = &tagged_ops;
  endpoint.rma = &rma_ops;
  endpoint.atomic = &atomic_ops;
}

}  // namespace ualink::ofi

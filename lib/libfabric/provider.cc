// SPDX-License-Identifier: Apache-2.0
// The entry point of libualink-fi.so, and the tables by which fabrics and domains open the rest.
//
// A file uses only those after it in this list. protocol.h explains what goes between endpoints.
//
//   libfabric's calls   provider, info, calls, endpoint
//   An endpoint's parts one_sided, sender, receiver, ring_reader, reporter, peer, matcher
//   Other objects       completion_queue, counter, waiter, address_vector, memory_region,
//                       event_queue, domain
//   On libualink        atomics, engine, inbox, pin_cache
//   Helpers             object, settings, errors, protocol
#include "lib/libfabric/calls.h"
#include "lib/libfabric/endpoint.h"
#include "lib/libfabric/event_queue.h"
#include "lib/libfabric/info.h"
#include "lib/libfabric/memory_region.h"

namespace ualink::ofi {
namespace {

fi_ops_domain domain_ops = {
    .size = sizeof(fi_ops_domain),
    .av_open =
        [](fid_domain* domain, fi_av_attr* attributes, fid_av** vector, void* context) {
          if (attributes && attributes->type == FI_AV_UNSPEC) attributes->type = FI_AV_TABLE;
          return Open<AddressVector, Domain>(domain, attributes, vector, context);
        },
    .cq_open = Open<CompletionQueue, Domain>,
    .endpoint =
        [](fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
          const int result = Open<Endpoint, Domain>(domain, info, endpoint, context);
          if (result == 0) SetEndpointOps(**endpoint);
          return result;
        },
    .scalable_ep = Unsupported,
    .cntr_open = Open<Counter, Domain>,
    .poll_open = Unsupported,
    .stx_ctx = Unsupported,
    .srx_ctx = Unsupported,
    .query_atomic = QueryAtomic,
    .query_collective = Unsupported,
};

int TryWait(fid_fabric* /*fabric*/, fid_t* objects, int count) {
  for (fid_t object : std::span(objects, count)) {
    int result = -FI_EINVAL;
    if (object->fclass == FI_CLASS_CQ) {
      result = Locked<CompletionQueue, &CompletionQueue::TryWait>(object);
    } else if (object->fclass == FI_CLASS_CNTR) {
      result = Locked<Counter, &Counter::TryWait>(object);
    }
    if (result != 0) return result;
  }
  return 0;
}

fi_ops_fabric fabric_ops = {
    .size = sizeof(fi_ops_fabric),
    .domain =
        [](fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
          const int result = Open<Domain, Fabric>(fabric, info, domain, context);
          if (result != 0) return result;
          (*domain)->ops = &domain_ops;
          (*domain)->mr = MemoryRegion::RegistrationOps();
          return 0;
        },
    .passive_ep = Unsupported,
    .eq_open = Open<EventQueue, Fabric>,
    .wait_open = Unsupported,
    .trywait = TryWait,
};

fi_provider provider = {
    .version = FI_VERSION(UALINK_VERSION_MAJOR, UALINK_VERSION_MINOR),
    // The newest that it has run under. libfabric hides a provider from programs that ask for more.
    .fi_version = FI_VERSION(2, 6),
    .name = "ualink",
    .getinfo = GetInfo,
    .fabric =
        [](fi_fabric_attr* /*attributes*/, fid_fabric** fabric, void* context) {
          return Catch([&] {
            *fabric = new Fabric(&fabric_ops, context);
            return 0;
          });
        },
    .cleanup = [] {},
};

}  // namespace
}  // namespace ualink::ofi

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  ualink::ofi::DefineSettings(ualink::ofi::provider);
  return &ualink::ofi::provider;
}

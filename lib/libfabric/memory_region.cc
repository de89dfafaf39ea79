// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/memory_region.h"

#include <sys/uio.h>

namespace ualink::ofi {
namespace {

int RegisterAttributes(fid_t domain, const fi_mr_attr* attributes, uint64_t flags, fid_mr** made) {
  if (flags != 0) return -FI_EBADFLAGS;
  return Open<MemoryRegion, Domain>(domain, const_cast<fi_mr_attr*>(attributes), made,
                                    attributes->context);
}

int RegisterVector(fid_t domain, const iovec* vector, size_t count, uint64_t access,
                   uint64_t offset, uint64_t /*requested_key*/, uint64_t flags, fid_mr** made,
                   void* context) {
  fi_mr_attr attributes = {};
  attributes.mr_iov = vector;
  attributes.iov_count = count;
  attributes.access = access;
  attributes.offset = offset;
  attributes.context = context;
  return RegisterAttributes(domain, &attributes, flags, made);
}

}  // namespace

fi_ops_mr* MemoryRegion::RegistrationOps() {
  static fi_ops_mr table = {
      .size = sizeof(fi_ops_mr),
      .reg =
          [](fid_t domain, const void* buffer, size_t length, uint64_t access, uint64_t offset,
             uint64_t requested_key, uint64_t flags, fid_mr** made, void* context) {
            const iovec one = {const_cast<void*>(buffer), length};
            return RegisterVector(domain, &one, 1, access, offset, requested_key, flags, made,
                                  context);
          },
      .regv = RegisterVector,
      .regattr = RegisterAttributes,
  };
  return &table;
}

MemoryRegion::MemoryRegion(Domain& domain, const fi_mr_attr& attributes, void* context)
    : DomainObject(domain, FI_CLASS_MR, CommonOps<MemoryRegion>(), context) {
  if (attributes.iov_count > 1) throw Error(-EINVAL);
  mem_desc = this;
  const uint32_t rights =
      (attributes.access & FI_REMOTE_READ ? UALINK_RIGHT_READ : 0) |
      (attributes.access & FI_REMOTE_WRITE ? UALINK_RIGHT_WRITE | UALINK_RIGHT_ATOMIC : 0);
  if (rights == 0 || attributes.iov_count == 0 || attributes.mr_iov->iov_len == 0) return;

  const ConstBytes bytes(static_cast<std::byte*>(attributes.mr_iov->iov_base),
                         attributes.mr_iov->iov_len);
  const Bytes aligned = AlignedForWindow(bytes);
  int result = TryToExport(aligned, rights);
  if (result == -ENOMEM || result == -EMFILE) {
    domain.pins.Clear();
    result = TryToExport(aligned, rights);
  }
  if (result != 0) {
    const std::string what = "cannot register " + std::to_string(bytes.size()) + " bytes";
    Complain(result == -ENOMEM ? what + " (see ulimit -l)" : what, result);
    throw Error(result);
  }
  key = domain.keys.Add(
      {.window = window_->handle(),
       .offset = aligned.size() - bytes.size(),
       .base = domain.virtual_addresses ? reinterpret_cast<uintptr_t>(bytes.data()) : 0,
       .length = bytes.size()});
}

MemoryRegion::~MemoryRegion() {
  if (window_) domain().keys.Remove(key);
}

int MemoryRegion::TryToExport(Bytes bytes, uint32_t rights) {
  try {
    window_.emplace(domain().device, bytes, rights);
    return 0;
  } catch (const Error& error) {
    if (error.result() != -EFAULT || rights != UALINK_RIGHT_READ) return error.result();
  }
  window_.emplace(domain().device, ReadOnly{}, bytes);
  return 0;
}

}  // namespace ualink::ofi

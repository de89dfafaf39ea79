// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/address_vector.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace ualink::ofi {
namespace {

// Another vPod does not answer at all, so only the address can tell of the mistake at once.
int CheckReachable(const Address& address, const ualink_query& own) {
  if (address.version != kProtocolVersion) {
    Complain("an address is not of this provider and release; use one release for the whole job");
    return FI_EINVAL;
  }
  const bool other_domain = address.domain != own.domain_id;
  if (!other_domain && address.vpod == own.vpod_id) return 0;
  Complain("the peer on accelerator " + std::to_string(ualink_handle_exporter(address.inbox)) +
           (other_domain
                ? " is in another domain than accelerator " + std::to_string(own.accel_id)
                : " is in vPod " + std::to_string(address.vpod) + ", and accelerator " +
                      std::to_string(own.accel_id) + " is in vPod " + std::to_string(own.vpod_id)) +
           "; run all ranks in one vPod (see ualctl vpod list)");
  return FI_EHOSTUNREACH;
}

// Without the handle, which is a secret.
const char* FormatAddress(fid_av* /*vector*/, const void* bytes, char* text, size_t* length) {
  Address address;
  std::memcpy(&address, bytes, sizeof(address));
  *length = 1 + std::snprintf(text, *length, "ualink://%016" PRIx64 "/%" PRIu32 "/%" PRIu32,
                              address.domain, address.vpod, ualink_handle_exporter(address.inbox));
  return text;
}

}  // namespace

int CopyAddress(const Address& address, void* buffer, size_t* length) {
  const size_t room = std::exchange(*length, sizeof(address));
  std::ranges::copy(BytesOf(address).first(std::min(room, sizeof(address))),
                    static_cast<std::byte*>(buffer));
  return room < sizeof(address) ? -FI_ETOOSMALL : 0;
}

AddressVector::AddressVector(Domain& domain, const fi_av_attr& attributes, void* context)
    : DomainObject(domain, FI_CLASS_AV, CommonOps<AddressVector>(), context) {
  if (attributes.name || attributes.flags & ~FI_SYMMETRIC) throw Error(-ENOSYS);
  static fi_ops_av table = {
      .size = sizeof(fi_ops_av),
      .insert = Locked<AddressVector, &AddressVector::Insert>,
      .insertsvc = Unsupported,
      .insertsym = Unsupported,
      .remove = Locked<AddressVector, &AddressVector::Remove>,
      .lookup = Locked<AddressVector, &AddressVector::LookUp>,
      .straddr = FormatAddress,
      .av_set = Unsupported,
  };
  ops = &table;
}

fi_addr_t AddressVector::IndexOf(const Address& address) const {
  const auto found = by_handle_.find(KeyOf(address.inbox));
  return found == by_handle_.end() ? FI_ADDR_NOTAVAIL : found->second;
}

fi_addr_t AddressVector::Add(const Address& address) {
  fi_addr_t index = addresses_.size();
  if (free_indices_.empty()) {
    addresses_.emplace_back();
  } else {
    index = free_indices_.extract(free_indices_.begin()).value();
  }
  addresses_[index] = address;
  return by_handle_[KeyOf(address.inbox)] = index;
}

int AddressVector::Insert(const void* addresses, size_t count, fi_addr_t* indices, uint64_t flags,
                          void* context) {
  if (flags & ~(FI_MORE | FI_SYNC_ERR)) return -FI_EBADFLAGS;
  const ualink_query own = domain().device.Query();
  const ConstBytes bytes(static_cast<const std::byte*>(addresses), count * sizeof(Address));
  int inserted = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto address = ReadAs<Address>(bytes.subspan(i * sizeof(Address)));
    const int error = CheckReachable(address, own);
    const fi_addr_t index = error == 0 ? Add(address) : FI_ADDR_NOTAVAIL;
    if (indices) indices[i] = index;
    if (flags & FI_SYNC_ERR) static_cast<int*>(context)[i] = error;
    inserted += error == 0;
  }
  return inserted;
}

int AddressVector::Remove(fi_addr_t* indices, size_t count, uint64_t flags) {
  if (flags != 0) return -FI_EBADFLAGS;
  for (fi_addr_t index : std::span(indices, count)) {
    const Address* address = Find(index);
    if (!address) return -FI_EINVAL;
    if (IndexOf(*address) == index) by_handle_.erase(KeyOf(address->inbox));
    addresses_[index].reset();
    free_indices_.insert(index);
  }
  return 0;
}

int AddressVector::LookUp(fi_addr_t index, void* address, size_t* length) {
  if (!Find(index)) return -FI_EINVAL;
  CopyAddress(*Find(index), address, length);
  return 0;
}

}  // namespace ualink::ofi

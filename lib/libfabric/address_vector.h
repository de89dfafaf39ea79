// SPDX-License-Identifier: Apache-2.0
// The addresses that a program has inserted. An fi_addr_t is an index, for both kinds of vector.
#pragma once

#include <optional>
#include <vector>

#include "lib/libfabric/domain.h"

namespace ualink::ofi {

class AddressVector : public DomainObject<fid_av> {
 public:
  AddressVector(Domain& domain, const fi_av_attr& attributes, void* context);

  // Null if there is none.
  const Address* Find(fi_addr_t index) const {
    return index < addresses_.size() && addresses_[index] ? &*addresses_[index] : nullptr;
  }
  fi_addr_t IndexOf(const Address& address) const;

 private:
  int Insert(const void* addresses, size_t count, fi_addr_t* indices, uint64_t flags,
             void* context);
  int Remove(fi_addr_t* indices, size_t count, uint64_t flags);
  int LookUp(fi_addr_t index, void* address, size_t* length);
  fi_addr_t Add(const Address& address);

  std::vector<std::optional<Address>> addresses_;
  std::set<fi_addr_t> free_indices_;
  std::map<HandleKey, fi_addr_t> by_handle_;
};

// Fills the caller's buffer as far as it goes, and sets `length` to what is needed.
int CopyAddress(const Address& address, void* buffer, size_t* length);

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
// A fabric is a vPod, and a domain is one accelerator in it. One lock guards a domain and all that
// is opened on it.
#pragma once

#include <rdma/fi_domain.h>

#include <map>
#include <set>

#include "lib/libfabric/object.h"
#include "lib/libfabric/pin_cache.h"
#include "lib/libfabric/settings.h"

namespace ualink::ofi {

// FI_MR_BASIC, which newer headers warn of.
inline constexpr int kBasicRegistration = 1;

class Fabric : public Object<fid_fabric> {
 public:
  Fabric(fi_ops_fabric* table, void* context);

  // It guards no state, but must outlive every fabric.
  static std::mutex& mutex();
};

// The keys of a domain's registered memory, which each of its endpoints shows in its inbox.
class KeyDirectory {
 public:
  // Gives the entry its key, and returns that.
  uint64_t Add(KeyEntry entry);
  void Remove(uint64_t key);

  void StartPublishing(Layout& layout);
  void StopPublishing(Layout& layout) { layouts_.erase(&layout); }

 private:
  std::map<size_t, KeyEntry> entries_;
  std::set<Layout*> layouts_;
  size_t next_index_ = 0;
};

class Domain : public Object<fid_domain> {
 public:
  Domain(Fabric& fabric, const fi_info& info, void* context);

  // For opening and closing the domain's objects, and for every call on them.
  std::mutex& mutex() { return mutex_; }

  const Settings settings;
  // Whether peers name registered bytes by their address, or else from zero.
  const bool virtual_addresses;
  const Device device;
  PinCache pins{device};
  KeyDirectory keys;

 private:
  Use<Fabric> fabric_;
  std::mutex mutex_;
};

// What is opened on a domain.
template <typename Fid>
class DomainObject : public Object<Fid> {
 public:
  std::mutex& mutex() { return domain_->mutex(); }
  Domain& domain() const { return *domain_; }

 protected:
  DomainObject(Domain& domain, size_t fclass, fi_ops* table, void* context)
      : Object<Fid>(fclass, table, context), domain_(domain) {}

 private:
  Use<Domain> domain_;
};

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/domain.h"

#include <sys/random.h>

namespace ualink::ofi {
namespace {

constexpr uint64_t kNeededFeatures = UALINK_FEATURE_SIGNAL | UALINK_FEATURE_POLL |
                                     UALINK_FEATURE_ATTACH | UALINK_FEATURE_READ_ONLY |
                                     UALINK_FEATURE_CHECK_PINS;

Device OpenDevice(const fi_info& info) {
  if (!info.domain_attr || !info.domain_attr->name) throw Error(-EINVAL);
  Device device(std::string("/dev/") + info.domain_attr->name);
  if (~device.Query().features & kNeededFeatures) {
    Complain("the loaded driver is older than this provider; upgrade it, and run ualink-reload");
    throw Error(-EOPNOTSUPP);
  }
  return device;
}

// Unlike the others, a domain cannot be closed under its own lock.
fi_ops* DomainCommonOps() {
  static fi_ops table = [] {
    fi_ops ops = *CommonOps<Domain>();
    ops.close = [](fid_t fid) {
      if (As<Domain>(fid).users > 0) return -FI_EBUSY;
      delete &As<Domain>(fid);
      return 0;
    };
    return ops;
  }();
  return &table;
}

}  // namespace

Fabric::Fabric(fi_ops_fabric* table, void* context)
    : Object(FI_CLASS_FABRIC, CommonOps<Fabric>(), context) {
  ops = table;
}

std::mutex& Fabric::mutex() {
  static std::mutex all_fabrics;
  return all_fabrics;
}

uint64_t KeyDirectory::Add(KeyEntry entry) {
  if (entries_.size() == kMaxKeys) {
    Complain("a domain has at most " + std::to_string(kMaxKeys) + " regions for remote access");
    throw Error(-ENOSPC);
  }
  while (entries_.contains(next_index_ % kMaxKeys)) ++next_index_;
  const size_t index = next_index_++ % kMaxKeys;
  uint64_t random = 0;
  CheckSystemCall(getrandom(&random, sizeof(random), 0));
  // Never 0, and never FI_KEY_NOTAVAIL.
  entry.key = (random >> 1 | kMaxKeys) / kMaxKeys * kMaxKeys + index;
  entries_[index] = entry;
  for (Layout* layout : layouts_) layout->keys[index] = entry;
  return entry.key;
}

void KeyDirectory::Remove(uint64_t key) {
  entries_.erase(key % kMaxKeys);
  for (Layout* layout : layouts_) layout->keys[key % kMaxKeys] = {};
}

void KeyDirectory::StartPublishing(Layout& layout) {
  layouts_.insert(&layout);
  for (const auto& [index, entry] : entries_) layout.keys[index] = entry;
}

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : Object(FI_CLASS_DOMAIN, DomainCommonOps(), context),
      settings(ReadSettings()),
      virtual_addresses(info.domain_attr &&
                        info.domain_attr->mr_mode & (FI_MR_VIRT_ADDR | kBasicRegistration)),
      device(OpenDevice(info)),
      fabric_(fabric) {}

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
// Registered memory. Only what peers may access needs it; for that it is a pinned window.
#pragma once

#include <optional>

#include "lib/libfabric/domain.h"

namespace ualink::ofi {

class MemoryRegion : public DomainObject<fid_mr> {
 public:
  MemoryRegion(Domain& domain, const fi_mr_attr& attributes, void* context);
  ~MemoryRegion() override;

  // A domain's table for registering.
  static fi_ops_mr* RegistrationOps();

 private:
  int TryToExport(Bytes bytes, uint32_t rights);

  std::optional<Window> window_;
};

}  // namespace ualink::ofi

// SPDX-License-Identifier: Apache-2.0
// The provider's environment variables, which `fi_info -e` lists.
#pragma once

#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>

#include <cstddef>
#include <optional>

namespace ualink::ofi {

struct Settings {
  std::optional<size_t> accelerator;
  size_t peers = 1024;
  size_t unexpected_bytes = 8 << 20;
};

void DefineSettings(fi_provider& provider);
// Complains of a bad value, and throws.
Settings ReadSettings();

}  // namespace ualink::ofi

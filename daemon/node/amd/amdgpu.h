// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "common/domain/id_bitmap.h"

namespace ualink::amd {

// An accelerator's ID and vPod. The network device and amdgpu each keep a copy, and the two may
// differ.
struct Membership {
  AcceleratorId id;
  VpodId vpod;
  IdBitmap members;

  bool operator==(const Membership&) const = default;
};

// The GPU behind one network device, in amdgpu's and KFD's sysfs files.
class Amdgpu {
 public:
  struct View {
    std::string state;  // Empty if amdgpu has no UALink files for it.
    Membership membership;
    bool takes_vpods = false;  // It was built with its configuration files.
    // How many processes have memory or a queue on the GPU. Unset if KFD does not tell.
    std::optional<uint32_t> programs;
  };

  // The GPU is function 0 of the same PCI device.
  explicit Amdgpu(const std::string& pci_address, std::filesystem::path sysfs = "/sys");

  View Read() const;
  // Goes through vPod 0 where amdgpu demands it.
  absl::Status SetVpod(const View& now, const Membership& desired) const;

 private:
  std::optional<uint32_t> CountPrograms() const;

  std::string address_;
  std::filesystem::path sysfs_;
  std::filesystem::path files_;
};

// Whether amdgpu's vPod differs from `desired` in a way that SetVpod can correct.
bool CanSetVpod(const Amdgpu::View& gpu, const Membership& desired);

// For Accelerator.warning: how amdgpu differs, and what to do. Empty if it agrees.
std::string Disagreement(const Amdgpu::View& gpu, const Membership& applied);

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/domain/id_bitmap.h"
#include "common/domain/measurement.h"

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
  struct Gpu {
    std::string address;
    std::string state;  // Empty if amdgpu has no UALink files for it.
    Membership membership;
    bool takes_vpods = false;  // It was built with its configuration files.
  };
  struct View : Gpu {
    // The host's other GPUs. They reach this one without the ports, and amdgpu activates it only
    // once they agree with it.
    std::vector<Gpu> others;
    // How many processes have memory or a queue on the GPU. Unset if KFD does not tell.
    std::optional<uint32_t> programs;
  };

  // A GPU is function 0 of its network device's PCI address. `host` has all the host's.
  Amdgpu(const std::string& pci_address, const std::vector<std::string>& host,
         std::filesystem::path sysfs = "/sys");

  View Read() const;
  DeviceHealth ReadHealth() const;
  // Goes through vPod 0 where amdgpu demands it.
  absl::Status SetVpod(const View& now, const Membership& desired) const;

 private:
  std::filesystem::path DirectoryOf(const std::string& address) const;
  Gpu ReadGpu(const std::string& address) const;
  std::optional<uint32_t> CountPrograms() const;

  std::string address_;
  std::vector<std::string> others_;
  std::filesystem::path sysfs_;
};

// Whether SetVpod can correct what keeps amdgpu from having `desired` in force.
bool CanSetVpod(const Amdgpu::View& gpu, const Membership& desired);

// The first two are as in node.proto's Blocker.
struct Disagreement {
  std::string cause;
  std::string next_step;
  // False if the GPU is in no vPod either way, and only could not join one.
  bool blocks = true;

  std::string Text() const { return next_step.empty() ? cause : cause + "; " + next_step; }
};

// How amdgpu differs from what the network device was given.
std::optional<Disagreement> FindDisagreement(const Amdgpu::View& gpu, const Membership& applied);

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/amdgpu.h"

#include <fcntl.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <vector>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/domain/id_list.h"

namespace ualink::amd {
namespace {

namespace fs = std::filesystem;

template <typename Value>
Value ReadValue(const fs::path& path) {
  Value value{};
  std::ifstream(path) >> value;
  return value;
}

absl::Status Write(const fs::path& path, const std::string& text) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (file.valid() && write(file.get(), text.data(), text.size()) >= 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path.string());
}

// Processes come and go meanwhile.
std::vector<fs::path> List(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

// A GPU that is partitioned has a node for each part, told apart by the function's bits.
std::string GpuAddressOf(const fs::path& kfd_node) {
  std::map<std::string, uint64_t> properties;
  std::ifstream file(kfd_node / "properties");
  for (std::string name; file >> name;) file >> properties[name];
  if (!properties.contains("location_id")) return "";
  const uint64_t location = properties["location_id"];
  return fmt::format("{:04x}:{:02x}:{:02x}.0", properties["domain"], location >> 8 & 0xff,
                     location >> 3 & 0x1f);
}

bool Uses(const fs::path& process, uint64_t gpu) {
  const auto is_on_it = [&](const fs::path& queue) {
    return ReadValue<uint64_t>(queue / "gpuid") == gpu;
  };
  return ReadValue<uint64_t>(process / fmt::format("vram_{}", gpu)) > 0 ||
         std::ranges::any_of(List(process / "queues"), is_on_it);
}

bool HasPpod(const Amdgpu::View& gpu) { return !gpu.state.empty() && gpu.state != "unconfigured"; }

bool SameVpod(const Membership& a, const Membership& b) {
  return a.vpod == b.vpod && (a.vpod == kNoVpod || a.members == b.members);
}

}  // namespace

Amdgpu::Amdgpu(const std::string& pci_address, fs::path sysfs)
    : address_(pci_address.substr(0, pci_address.rfind('.')) + ".0"),
      sysfs_(std::move(sysfs)),
      files_(sysfs_ / "bus/pci/devices" / address_ / "ualink") {}

Amdgpu::View Amdgpu::Read() const {
  std::error_code ignored;
  View view = {.state = ReadValue<std::string>(files_ / "accel_state"),
               .membership = {AcceleratorId(ReadValue<uint16_t>(files_ / "accel_id")),
                              VpodId(ReadValue<uint32_t>(files_ / "vpod_id"))},
               .takes_vpods = fs::exists(files_ / "config/commit", ignored),
               .programs = CountPrograms()};
  std::ifstream members(files_ / "vpod_active_accels");
  for (size_t id = 0; members >> id && id < kMaxAccelerators;) view.membership.members.set(id);
  return view;
}

std::optional<uint32_t> Amdgpu::CountPrograms() const {
  const fs::path kfd = sysfs_ / "class/kfd/kfd";
  std::set<uint64_t> gpus;
  for (const fs::path& node : List(kfd / "topology/nodes")) {
    const auto gpu = ReadValue<uint64_t>(node / "gpu_id");
    if (gpu != 0 && GpuAddressOf(node) == address_) gpus.insert(gpu);
  }
  if (gpus.empty()) return std::nullopt;
  return std::ranges::count_if(List(kfd / "proc"), [&](const fs::path& process) {
    return std::ranges::any_of(gpus, [&](uint64_t gpu) { return Uses(process, gpu); });
  });
}

absl::Status Amdgpu::SetVpod(const View& now, const Membership& desired) const {
  const fs::path config = files_ / "config";
  // Only an active GPU takes new members for the vPod that it is in.
  const bool stays = now.membership.vpod == desired.vpod && now.state == "active";
  if (now.membership.vpod != kNoVpod && !stays) {
    RETURN_IF_ERROR(Write(config / "vpod_id", "0"));
    RETURN_IF_ERROR(Write(config / "commit", "true"));
  }
  if (desired.vpod == kNoVpod) return absl::OkStatus();
  RETURN_IF_ERROR(Write(config / "vpod_id", fmt::to_string(desired.vpod)));
  RETURN_IF_ERROR(Write(config / "vpod_size", fmt::to_string(desired.members.count())));
  RETURN_IF_ERROR(Write(config / "vpod_active_accels",
                        fmt::format("{}", fmt::join(IdsOf(desired.members), " "))));
  return Write(config / "commit", "true");
}

bool CanSetVpod(const Amdgpu::View& gpu, const Membership& desired) {
  // Leaving a vPod only removes access, so it is safe even if amdgpu has another ID.
  return gpu.takes_vpods && HasPpod(gpu) && !SameVpod(gpu.membership, desired) &&
         (gpu.membership.id == desired.id || desired.vpod == kNoVpod);
}

std::string Disagreement(const Amdgpu::View& gpu, const Membership& applied) {
  if (gpu.state.empty()) return "is unknown to amdgpu; load an amdgpu that has UALink";
  if (!HasPpod(gpu)) {
    return fmt::format("is in no pPod for amdgpu; give it one, and the ID {}, with AMD's tools",
                       applied.id);
  }
  if (gpu.membership.id != applied.id) {
    return fmt::format("has the ID {} for amdgpu; give it {} with AMD's tools", gpu.membership.id,
                       applied.id);
  }
  if (gpu.state == "error") return "is in amdgpu's error state; see the kernel's log";
  if (SameVpod(gpu.membership, applied)) return "";
  if (applied.vpod == kNoVpod) {
    return fmt::format("is still in vPod {} for amdgpu; set vPod 0 with AMD's tools",
                       gpu.membership.vpod);
  }
  const std::string members = FormatIdList(IdsOf(applied.members));
  if (gpu.membership.vpod == applied.vpod) {
    return fmt::format(
        "has other members for amdgpu; with AMD's tools, give vPod {} the members {}", applied.vpod,
        members);
  }
  return fmt::format(
      "is in vPod {} for amdgpu; with AMD's tools, set {}vPod {} with the members {}",
      gpu.membership.vpod, gpu.membership.vpod == kNoVpod ? "" : "vPod 0 and then ", applied.vpod,
      members);
}

}  // namespace ualink::amd

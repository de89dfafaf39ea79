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
#include "daemon/node/telemetry/identity.h"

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

std::string FunctionZero(const std::string& pci_address) {
  return pci_address.substr(0, pci_address.rfind('.')) + ".0";
}

bool HasPpod(const Amdgpu::Gpu& gpu) { return !gpu.state.empty() && gpu.state != "unconfigured"; }

bool InVpod(const Amdgpu::Gpu& gpu) { return HasPpod(gpu) && gpu.membership.vpod != kNoVpod; }

bool SameVpod(const Membership& a, const Membership& b) {
  return a.vpod == b.vpod && (a.vpod == kNoVpod || a.members == b.members);
}

bool Lists(const Membership& membership, AcceleratorId id) {
  return id.value() < kMaxAccelerators && membership.members[id.value()];
}

// What keeps amdgpu from activating a GPU that has its vPod. That is no error to amdgpu, which only
// leaves the GPU in an earlier state.
std::optional<Disagreement> FindAwaitedGpu(const Amdgpu::View& gpu) {
  for (const Amdgpu::Gpu& other : gpu.others) {
    if (other.state != "unconfigured") continue;
    return Disagreement{
        fmt::format("is not activated by amdgpu, since the GPU at {} is in no pPod", other.address),
        "give every GPU of the host its pPod with AMD's tools"};
  }
  for (const Amdgpu::Gpu& other : gpu.others) {
    if (!HasPpod(other) || !Lists(gpu.membership, other.membership.id) ||
        SameVpod(other.membership, gpu.membership)) {
      continue;
    }
    return Disagreement{
        fmt::format("is not activated by amdgpu until accelerator {} has the same vPod there",
                    other.membership.id),
        other.takes_vpods ? "" : "set that with AMD's tools"};
  }
  return std::nullopt;
}

std::optional<Disagreement> FindPpodFault(const Amdgpu::View& gpu, AcceleratorId id) {
  if (gpu.state.empty())
    return Disagreement{"is unknown to amdgpu", "load an amdgpu that has UALink"};
  if (!HasPpod(gpu)) {
    return Disagreement{"is in no pPod for amdgpu",
                        fmt::format("give it one, and the ID {}, with AMD's tools", id)};
  }
  if (gpu.membership.id != id) {
    return Disagreement{fmt::format("has the ID {} for amdgpu", gpu.membership.id),
                        fmt::format("give it {} with AMD's tools", id)};
  }
  if (gpu.state == "error")
    return Disagreement{"is in amdgpu's error state", "see the kernel's log"};
  return std::nullopt;
}

std::optional<Disagreement> FindVpodFault(const Amdgpu::View& gpu, const Membership& applied) {
  const std::string members = FormatIdList(IdsOf(applied.members));
  if (gpu.membership.vpod != applied.vpod) {
    return Disagreement{fmt::format("is in vPod {} for amdgpu", gpu.membership.vpod),
                        fmt::format("with AMD's tools, set {}vPod {} with the members {}",
                                    InVpod(gpu) ? "vPod 0 and then " : "", applied.vpod, members)};
  }
  if (gpu.membership.members != applied.members) {
    return Disagreement{
        "has other members for amdgpu",
        fmt::format("with AMD's tools, give vPod {} the members {}", applied.vpod, members)};
  }
  if (gpu.state == "active") return std::nullopt;
  return FindAwaitedGpu(gpu).value_or(Disagreement{
      fmt::format("is not activated by amdgpu, whose state is {}", gpu.state),
      fmt::format("see the kernel's log; then, with AMD's tools, set vPod 0 and vPod {} again",
                  applied.vpod)});
}

// Another GPU of the host that takes this one for a peer, and is none.
std::optional<Disagreement> FindStrayPeer(const Amdgpu::View& gpu, const Membership& applied) {
  for (const Amdgpu::Gpu& other : gpu.others) {
    if (!HasPpod(gpu) || !InVpod(other) || !Lists(other.membership, gpu.membership.id) ||
        Lists(applied, other.membership.id)) {
      continue;
    }
    return Disagreement{
        fmt::format("is still a peer of accelerator {} for amdgpu", other.membership.id),
        other.takes_vpods ? "" : "correct that accelerator's vPod with AMD's tools"};
  }
  return std::nullopt;
}

}  // namespace

Amdgpu::Amdgpu(const std::string& pci_address, const std::vector<std::string>& host, fs::path sysfs)
    : address_(FunctionZero(pci_address)), sysfs_(std::move(sysfs)) {
  for (const std::string& other : host) {
    if (FunctionZero(other) != address_) others_.push_back(FunctionZero(other));
  }
}

fs::path Amdgpu::DirectoryOf(const std::string& address) const {
  return sysfs_ / "bus/pci/devices" / address;
}

Amdgpu::Gpu Amdgpu::ReadGpu(const std::string& address) const {
  const fs::path files = DirectoryOf(address) / "ualink";
  std::error_code ignored;
  Gpu gpu = {.address = address,
             .state = ReadValue<std::string>(files / "accel_state"),
             .membership = {AcceleratorId(ReadValue<uint16_t>(files / "accel_id")),
                            VpodId(ReadValue<uint32_t>(files / "vpod_id"))},
             .takes_vpods = fs::exists(files / "config/commit", ignored)};
  std::ifstream members(files / "vpod_active_accels");
  for (size_t id = 0; members >> id && id < kMaxAccelerators;) gpu.membership.members.set(id);
  return gpu;
}

// The others are read first, since a change to one of them is what activates this one.
Amdgpu::View Amdgpu::Read() const {
  std::vector<Gpu> others;
  for (const std::string& address : others_) others.push_back(ReadGpu(address));
  return {ReadGpu(address_), std::move(others), CountPrograms()};
}

DeviceHealth Amdgpu::ReadHealth() const {
  const fs::path device = DirectoryOf(address_);
  DeviceHealth health = {.identity =
                             ReadIdentity(device / "serial_number", device / "product_number")};
  for (const fs::path& sensors : List(device / "hwmon")) {
    for (const fs::path& file : List(sensors)) {
      const std::string name = file.filename();
      if (!name.starts_with("temp") || !name.ends_with("_input")) continue;
      if (float millidegrees = 0; std::ifstream(file) >> millidegrees)
        health.temperature_c = std::max(health.temperature_c, std::optional(millidegrees / 1000));
    }
  }
  return health;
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
  const fs::path config = DirectoryOf(address_) / "ualink/config";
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
  if (!gpu.takes_vpods || !HasPpod(gpu)) return false;
  // Leaving a vPod only removes access, so it is safe even if amdgpu has another ID.
  if (desired.vpod == kNoVpod) return InVpod(gpu);
  if (gpu.membership.id != desired.id) return false;
  // amdgpu tries to activate a GPU only when it is given a vPod.
  return !SameVpod(gpu.membership, desired) ||
         (gpu.state != "active" && gpu.state != "error" && !FindAwaitedGpu(gpu));
}

std::optional<Disagreement> FindDisagreement(const Amdgpu::View& gpu, const Membership& applied) {
  std::optional<Disagreement> ppod_fault = FindPpodFault(gpu, applied.id);
  if (applied.vpod != kNoVpod) {
    if (ppod_fault) return ppod_fault;
    if (auto fault = FindVpodFault(gpu, applied)) return fault;
  } else if (InVpod(gpu)) {
    return Disagreement{fmt::format("is still in vPod {} for amdgpu", gpu.membership.vpod),
                        "set vPod 0 with AMD's tools"};
  }
  if (auto peer = FindStrayPeer(gpu, applied)) return peer;
  if (ppod_fault) ppod_fault->blocks = false;
  return ppod_fault;
}

}  // namespace ualink::amd

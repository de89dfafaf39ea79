// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/device.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/domain/id_list.h"
#include "daemon/node/amd/translate.h"

namespace ualink::amd {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
namespace pb = node::v1;

// Events announce link changes. This poll only catches an event that the driver never sent.
constexpr auto kLinksPeriod = 5min;
// Limits how often streams are resumed, since one that times out again causes another event.
constexpr auto kResumePause = 1s;
constexpr auto kAmdgpuRetryPause = 10s;

Membership MembershipOf(const pb::AcceleratorConfig& config) {
  return {AcceleratorId(static_cast<uint16_t>(config.accelerator_id())), VpodId(config.vpod_id()),
          BitmapFromBytes(config.members())};
}

absl::StatusOr<Amdgpu::View> ReadGpu(BoundedCalls& calls, const Amdgpu& gpu) {
  return calls.Run([gpu]() -> absl::StatusOr<Amdgpu::View> { return gpu.Read(); });
}

absl::Status ChangeKeys(Ifoe& device, Keyring& keyring, const Settings& desired,
                        const pb::KeySecret& secret) {
  if (!desired.keys) return absl::OkStatus();
  return keyring.Change(device, *desired.keys, KeyId(secret.key_id()), secret.secret());
}

}  // namespace

Amdgpu GpuOf(const NodeConfig& node, uint32_t index) {
  std::vector<std::string> host;
  for (const LocalAccelerator& listed : node.accelerators) host.push_back(listed.pci_address);
  return {host[index], host};
}

Device::Device(const NodeConfig& node, uint32_t index)
    : listed_(node.accelerators[index]),
      index_(index),
      accelerators_in_node_(node.accelerators.size()),
      observe_only_(node.observe_only),
      record_path_(std::filesystem::path(node.runtime_dir) / ToString(listed_.guid)),
      amdgpu_(GpuOf(node, index)),
      calls_(node.driver_timeout) {}

absl::StatusOr<GenlSocket> Device::Connect() {
  // Subscribe before reading, so that no change between the two is missed.
  ASSIGN_OR_RETURN(GenlSocket events, Ifoe::OpenEvents(calls_));
  ASSIGN_OR_RETURN(ifoe_, Ifoe::Connect(calls_, listed_.pci_address));
  links_ = {};
  if (std::exchange(loaded_record_, true)) return events;
  if (std::optional<Record> record = LoadRecord(record_path_)) {
    if (const auto settings = ToSettings(record->config, shape()); settings.ok()) {
      applied_ = {*std::move(record), *settings, Keyring(settings->keys.value_or(Keys()))};
    }
  }
  return events;
}

absl::StatusOr<pb::Accelerator> Device::Scan(Changes changes) {
  const absl::Status status = Read(changes);
  if (status.ok()) return Describe();
  ifoe_.reset();
  return status;
}

absl::Status Device::Read(Changes changes) {
  const bool first = links_.ports.empty();
  const Ifoe::Config before = config_;
  ASSIGN_OR_RETURN(config_, ifoe_->ReadConfig());
  const bool paused = std::ranges::any_of(
      links_.stations, [](const auto& station) { return station.second.paused_streams; });
  const bool thoroughly = first || changes.phase || before != config_ || Clock::now() >= links_due_;
  if (thoroughly || changes.links || paused) {
    ASSIGN_OR_RETURN(Links now, ReadLinks(*ifoe_));
    MarkStalePaths(now, changes);
    links_ = std::move(now);
  }
  if (thoroughly) links_due_ = Clock::now() + kLinksPeriod;
  RETURN_IF_ERROR(VerifyApplied(thoroughly));
  ASSIGN_OR_RETURN(gpu_, ReadGpu(calls_, amdgpu_));
  if (observe_only_ || !applied_) return absl::OkStatus();
  path_error_ = RepairStalePaths();
  if (absl::IsDeadlineExceeded(path_error_)) return path_error_;
  return FollowAmdgpu();
}

absl::Status Device::VerifyApplied(bool thoroughly) {
  if (!applied_) return absl::OkStatus();
  bool same = MatchesSettings(applied_->settings, config_, links_);
  if (same && thoroughly) {
    ASSIGN_OR_RETURN(const uint32_t checksum, ReadPeersChecksum(*ifoe_, applied_->settings));
    same = checksum == applied_->record.peers_checksum;
  }
  if (same) return absl::OkStatus();
  LogWarning("accelerator {} has been reset or configured by something else",
             ToString(listed_.guid));
  applied_.reset();
  return observe_only_ ? absl::OkStatus() : RemoveRecord(record_path_);
}

// Streams that the firmware has moved off a port with carrier stay away from it, since the cause
// is probably still there, until a link of its station changes or its settings do.
void Device::MarkStalePaths(const Links& now, const Changes& changes) {
  const bool may_resume = Clock::now() >= resume_due_;
  for (const auto& [number, station] : now.stations) {
    const bool resume = station.paused_streams && may_resume;
    if (resume) resume_due_ = Clock::now() + kResumePause;
    const auto changed = [&, moved = station.moved_streams](size_t i) {
      if (links_.ports.empty()) return !moved;
      return links_.ports[i].carrier != now.ports[i].carrier ||
             (moved && changes.ports[shape().ports[i].number.value()]);
    };
    if (resume || std::ranges::any_of(shape().stations.at(number), changed)) {
      stale_stations_.insert(number);
    }
  }
}

// A failure at one station does not stop the repair of the others.
absl::Status Device::RepairStalePaths() {
  absl::Status first_error;
  std::erase_if(stale_stations_, [&](uint32_t station) {
    if (!links_.stations.contains(station)) return true;
    const absl::Status status = RepairPaths(*ifoe_, station, applied_->settings, links_);
    first_error.Update(status);
    return status.ok();
  });
  return first_error;
}

absl::Status Device::FollowAmdgpu() {
  const Membership desired = MembershipOf(applied_->record.config);
  if (refused_from_ == gpu_.membership && Clock::now() < amdgpu_due_) return absl::OkStatus();
  refused_from_.reset();
  amdgpu_error_ = absl::OkStatus();
  if (!CanSetVpod(gpu_, desired)) return absl::OkStatus();
  amdgpu_error_ =
      calls_.Run([gpu = amdgpu_, now = gpu_, desired] { return gpu.SetVpod(now, desired); });
  ASSIGN_OR_RETURN(gpu_, ReadGpu(calls_, amdgpu_));
  if (CanSetVpod(gpu_, desired)) refused_from_ = gpu_.membership;
  amdgpu_due_ = Clock::now() + kAmdgpuRetryPause;
  return absl::OkStatus();
}

// amdgpu reaches the GPUs of its own host without the ports, so it has to drop a member too.
absl::Status Device::LeaveInAmdgpu(const Settings& desired) {
  ASSIGN_OR_RETURN(gpu_, ReadGpu(calls_, amdgpu_));
  const Membership none = {.id = desired.id};
  if ((gpu_.membership.members & ~desired.members).none() || !CanSetVpod(gpu_, none)) {
    return absl::OkStatus();
  }
  return calls_.Run([gpu = amdgpu_, now = gpu_, none] { return gpu.SetVpod(now, none); });
}

absl::Status Device::Configure(const pb::Configure& request) {
  ASSIGN_OR_RETURN(const Settings desired, ToSettings(request.config(), shape()));
  if (request.secret().key_id() != 0 && request.secret().secret().size() != IFOE_KEY_BYTES) {
    return absl::InvalidArgumentError(fmt::format("a secret has {} bytes", int{IFOE_KEY_BYTES}));
  }
  if (applied_ && request.config().term() < applied_->record.config.term()) {
    return absl::FailedPreconditionError("a manager with a later term has taken over");
  }
  refused_from_.reset();
  const bool live = applied_ && !NeedsReset(applied_->settings, desired);
  const absl::Status status = live ? Adjust(request, desired) : Replace(request, desired);
  if (applied_) Save();
  return status;
}

absl::Status Device::Replace(const pb::Configure& request, const Settings& desired) {
  RETURN_IF_ERROR(LeaveInAmdgpu(desired));
  // Until this has worked, the old configuration is in force and is what the manager must see.
  RETURN_IF_ERROR(ifoe_->Reset());
  applied_.reset();
  // Remove the record first, or a restarted agent could take it, and its keys, for the new
  // configuration's.
  RETURN_IF_ERROR(RemoveRecord(record_path_));
  AppliedConfig next = {.record = {request.config()}, .settings = desired};
  const absl::Status status = WalkPhases(request, next);
  if (status.ok()) {
    applied_ = std::move(next);
  } else {
    // The old configuration is gone, and no part of the new one shall carry traffic.
    ifoe_->Reset().IgnoreError();
  }
  return status;
}

absl::Status Device::WalkPhases(const pb::Configure& request, AppliedConfig& next) {
  const Settings& desired = next.settings;
  RETURN_IF_ERROR(ProgramProviderPhase(*ifoe_, desired, LocalMembers(desired)));
  if (desired.vpod != kNoVpod) {
    RETURN_IF_ERROR(ifoe_->Enter(IFOE_PHASE_TENANT));
    RETURN_IF_ERROR(ifoe_->SetEncrypted(desired.keys.has_value()));
    RETURN_IF_ERROR(ChangeKeys(*ifoe_, next.keyring, desired, request.secret()));
    RETURN_IF_ERROR(ifoe_->Enable(desired.members));
    RETURN_IF_ERROR(ifoe_->Enter(IFOE_PHASE_SHOWTIME));
  }
  ASSIGN_OR_RETURN(config_, ifoe_->ReadConfig());
  ASSIGN_OR_RETURN(links_, ReadLinks(*ifoe_));
  if (!MatchesSettings(desired, config_, links_)) {
    return absl::InternalError("the device does not read back what was set");
  }
  ASSIGN_OR_RETURN(next.record.peers_checksum, ReadPeersChecksum(*ifoe_, desired));
  for (const auto& [station, ports] : shape().stations) {
    RETURN_IF_ERROR(RepairPaths(*ifoe_, station, desired, links_));
  }
  stale_stations_.clear();
  return absl::OkStatus();
}

// After a failure the stations stay stale, so the next scan restores the old paths.
absl::Status Device::Adjust(const pb::Configure& request, const Settings& desired) {
  for (const auto& [station, ports] : shape().stations) {
    const auto same = [&](size_t i) { return applied_->settings.ports[i] == desired.ports[i]; };
    if (!std::ranges::all_of(ports, same)) stale_stations_.insert(station);
    if (!stale_stations_.contains(station)) continue;
    RETURN_IF_ERROR(RepairPaths(*ifoe_, station, desired, links_));
  }
  RETURN_IF_ERROR(ChangeKeys(*ifoe_, applied_->keyring, desired, request.secret()));
  stale_stations_.clear();
  applied_->record.config = request.config();
  applied_->settings = desired;
  return absl::OkStatus();
}

// A node's accelerators have consecutive IDs.
IdBitmap Device::LocalMembers(const Settings& settings) const {
  IdBitmap local;
  for (size_t other = 0; other < accelerators_in_node_; ++other) {
    const size_t id = settings.id.value() + other - index_;
    if (id < local.size()) local.set(id);
  }
  return local & settings.members;
}

void Device::Save() {
  record_error_ = SaveRecord(record_path_,
                             {WithKeys(applied_->record.config, applied_->keyring.PersistentKeys()),
                              applied_->record.peers_checksum});
  if (!record_error_.ok()) RemoveRecord(record_path_).IgnoreError();
}

pb::Accelerator Device::Describe() const {
  pb::Accelerator accelerator;
  accelerator.set_guid(ToString(listed_.guid));
  accelerator.set_index(index_);
  accelerator.set_memory_bytes(listed_.memory_bytes);
  for (uint32_t i = 0; i < links_.ports.size(); ++i) {
    const uint32_t station = shape().ports[i].station;
    pb::Port& port = *accelerator.add_ports();
    port.set_index(i);
    port.set_station(station);
    // The driver's labels repeat in each of a node's accelerators.
    port.set_name(fmt::format("a{}p{}", index_, shape().ports[i].number));
    port.set_carrier(links_.ports[i].carrier);
    port.set_mac_address(links_.ports[i].address.value());
    if (!port.carrier()) continue;
    const auto up = std::ranges::count_if(
        shape().stations.at(station), [&](size_t other) { return links_.ports[other].carrier; });
    port.set_speed_mbps(links_.stations.at(station).gbps * 1000 / static_cast<uint32_t>(up));
  }
  if (applied_) {
    *accelerator.mutable_config() = WithKeys(applied_->record.config, applied_->keyring.applied());
  } else if (config_.members.any() || (observe_only_ && config_.id)) {
    *accelerator.mutable_config() = DescribeForeign(config_, gpu_.membership.vpod);
  }
  // If the GPU's users cannot be counted, report it as busy, so that a change needs --force.
  if (accelerator.config().vpod_id() != 0) accelerator.set_open_windows(gpu_.programs.value_or(1));
  std::optional<Disagreement> disagreement = CompareWithAmdgpu(accelerator);
  // The manager does not wait for a vPod that is another manager's.
  const bool ours = !observe_only_ && (applied_ || !accelerator.has_config());
  if (disagreement && disagreement->blocks && ours) {
    accelerator.mutable_blocker()->set_cause(disagreement->cause);
    accelerator.mutable_blocker()->set_next_step(disagreement->next_step);
    disagreement.reset();
  }
  if (accelerator.has_config())
    accelerator.set_warning(Warning(accelerator.config(), disagreement));
  return accelerator;
}

std::optional<Disagreement> Device::CompareWithAmdgpu(const pb::Accelerator& accelerator) const {
  std::optional<Disagreement> found = FindDisagreement(gpu_, MembershipOf(accelerator.config()));
  if (!found || !applied_ || amdgpu_error_.ok()) return found;
  return Disagreement{fmt::format("has a vPod that amdgpu does not take: {}", amdgpu_error_),
                      "see the kernel's log, and the unit's ReadWritePaths=", found->blocks};
}

// A report has one warning, so this picks the most serious.
std::string Device::Warning(const pb::AcceleratorConfig& config,
                            const std::optional<Disagreement>& disagreement) const {
  if (!applied_ && config.vpod_id() != 0) {
    if (config_.phase != IFOE_PHASE_SHOWTIME) {
      return "carries no traffic, since it is not in the showtime phase; see its manager";
    }
    IdBitmap unreached = config_.members & ~config_.enabled;
    if (config_.id) unreached.reset(config_.id->value());
    if (unreached.any()) return "has members that are not enabled; see its manager";
  }
  if (disagreement) return disagreement->Text();
  if (config.vpod_id() == 0) return "";
  std::vector<uint32_t> stopped, portless;
  for (const auto& [number, station] : links_.stations) {
    if (!station.working) stopped.push_back(number);
    if (applied_ && ChoosePaths(shape(), number, applied_->settings, links_).lacks_a_port) {
      portless.push_back(number);
    }
  }
  if (!stopped.empty()) {
    return fmt::format("passes no traffic through station {}; see the kernel's log",
                       FormatIdList(stopped));
  }
  if (!portless.empty()) {
    return fmt::format(
        "still sends through station {}, whose links to a peer are all drained or "
        "down; this hardware cannot leave a station out, so restore one of them",
        FormatIdList(portless));
  }
  if (applied_ && !path_error_.ok()) return fmt::format("has stale paths: {}", path_error_);
  if (applied_ && !record_error_.ok()) {
    return fmt::format("would be reset after a restart of its agent: {}; check runtime_dir",
                       record_error_);
  }
  return gpu_.programs
             ? ""
             : "counts as busy, since KFD does not list it; check the unit's DeviceAllow=";
}

}  // namespace ualink::amd

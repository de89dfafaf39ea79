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

// Events say when a link changes. This is only for one that the driver never sent.
constexpr auto kLinksPeriod = 5min;
// Resumed streams that time out again cause the next event.
constexpr auto kResumePause = 1s;
constexpr auto kAmdgpuRetryPause = 10s;

Membership MembershipOf(const pb::AcceleratorConfig& config) {
  return {AcceleratorId(static_cast<uint16_t>(config.accelerator_id())), VpodId(config.vpod_id()),
          BitmapFromBytes(config.members())};
}

absl::StatusOr<Amdgpu::View> ReadGpu(BoundedCalls& calls, const Amdgpu& gpu) {
  return calls.Run([gpu]() -> absl::StatusOr<Amdgpu::View> { return gpu.Read(); });
}

absl::Status ChangeKeys(Ifoe& device, Keyring& keyring, const Settings& wanted,
                        const pb::KeySecret& secret) {
  if (!wanted.keys) return absl::OkStatus();
  return keyring.Change(device, *wanted.keys, KeyId(secret.key_id()), secret.secret());
}

}  // namespace

Device::Device(const NodeConfig& node, uint32_t index)
    : listed_(node.accelerators[index]),
      index_(index),
      accelerators_in_node_(node.accelerators.size()),
      observe_only_(node.observe_only),
      record_path_(std::filesystem::path(node.runtime_dir) / ToString(listed_.guid)),
      amdgpu_(listed_.pci_address),
      calls_(node.driver_timeout) {}

absl::StatusOr<GenlSocket> Device::Connect() {
  // First, so that no change between the two is missed.
  ASSIGN_OR_RETURN(GenlSocket events, Ifoe::OpenEvents(calls_));
  ASSIGN_OR_RETURN(ifoe_, Ifoe::Connect(calls_, listed_.pci_address));
  links_ = {};
  if (std::exchange(loaded_record_, true)) return events;
  if (std::optional<Record> record = LoadRecord(record_path_)) {
    if (const auto settings = ToSettings(record->config, shape()); settings.ok()) {
      held_ = {*std::move(record), *settings, Keyring(settings->keys.value_or(Keys()))};
    }
  }
  return events;
}

absl::StatusOr<pb::Accelerator> Device::Look(News news) {
  const absl::Status status = Read(news);
  if (status.ok()) return Describe();
  ifoe_.reset();
  return status;
}

absl::Status Device::Read(News news) {
  const bool first = links_.ports.empty();
  const Ifoe::Config before = config_;
  ASSIGN_OR_RETURN(config_, ifoe_->ReadConfig());
  const bool paused = std::ranges::any_of(
      links_.stations, [](const auto& station) { return station.second.paused_streams; });
  const bool thoroughly = first || news.phase || before != config_ || Clock::now() >= links_due_;
  if (thoroughly || news.links || paused) {
    ASSIGN_OR_RETURN(Links now, ReadLinks(*ifoe_));
    NoteStalePaths(now, news);
    links_ = std::move(now);
  }
  if (thoroughly) links_due_ = Clock::now() + kLinksPeriod;
  RETURN_IF_ERROR(CheckHeld(thoroughly));
  ASSIGN_OR_RETURN(gpu_, ReadGpu(calls_, amdgpu_));
  if (observe_only_ || !held_) return absl::OkStatus();
  path_trouble_ = MendStalePaths();
  if (absl::IsDeadlineExceeded(path_trouble_)) return path_trouble_;
  return FollowAmdgpu();
}

absl::Status Device::CheckHeld(bool thoroughly) {
  if (!held_) return absl::OkStatus();
  bool same = ReadsBack(held_->settings, config_, links_);
  if (same && thoroughly) {
    ASSIGN_OR_RETURN(const uint32_t checksum, ReadPeersChecksum(*ifoe_, held_->settings));
    same = checksum == held_->record.peers_checksum;
  }
  if (same) return absl::OkStatus();
  LogWarning("accelerator {} has been reset or configured by something else",
             ToString(listed_.guid));
  held_.reset();
  return observe_only_ ? absl::OkStatus() : RemoveRecord(record_path_);
}

// Streams that the firmware has moved off a port with carrier stay away from it, since the cause
// is probably still there, until a link of its station changes or its settings do.
void Device::NoteStalePaths(const Links& now, const News& news) {
  const bool may_resume = Clock::now() >= resume_due_;
  for (const auto& [number, station] : now.stations) {
    const bool resume = station.paused_streams && may_resume;
    if (resume) resume_due_ = Clock::now() + kResumePause;
    const auto changed = [&, moved = station.moved_streams](size_t i) {
      if (links_.ports.empty()) return !moved;
      return links_.ports[i].carrier != now.ports[i].carrier ||
             (moved && news.ports[shape().ports[i].number.value()]);
    };
    if (resume || std::ranges::any_of(shape().stations.at(number), changed)) {
      stale_stations_.insert(number);
    }
  }
}

// One station's failure leaves the others mended.
absl::Status Device::MendStalePaths() {
  absl::Status first_error;
  std::erase_if(stale_stations_, [&](uint32_t station) {
    if (!links_.stations.contains(station)) return true;
    const absl::Status status = MendPaths(*ifoe_, station, held_->settings, links_);
    first_error.Update(status);
    return status.ok();
  });
  return first_error;
}

absl::Status Device::FollowAmdgpu() {
  const Membership wanted = MembershipOf(held_->record.config);
  if (refused_from_ == gpu_.membership && Clock::now() < amdgpu_due_) return absl::OkStatus();
  refused_from_.reset();
  amdgpu_trouble_ = absl::OkStatus();
  if (!CanSetVpod(gpu_, wanted)) return absl::OkStatus();
  amdgpu_trouble_ =
      calls_.Run([gpu = amdgpu_, now = gpu_, wanted] { return gpu.SetVpod(now, wanted); });
  ASSIGN_OR_RETURN(gpu_, ReadGpu(calls_, amdgpu_));
  if (CanSetVpod(gpu_, wanted)) refused_from_ = gpu_.membership;
  amdgpu_due_ = Clock::now() + kAmdgpuRetryPause;
  return absl::OkStatus();
}

// amdgpu reaches the GPUs of its own host without the ports, so it has to drop a member too.
absl::Status Device::LeaveInAmdgpu(const Settings& wanted) {
  ASSIGN_OR_RETURN(gpu_, ReadGpu(calls_, amdgpu_));
  const Membership none = {.id = wanted.id};
  if ((gpu_.membership.members & ~wanted.members).none() || !CanSetVpod(gpu_, none)) {
    return absl::OkStatus();
  }
  return calls_.Run([gpu = amdgpu_, now = gpu_, none] { return gpu.SetVpod(now, none); });
}

absl::Status Device::Configure(const pb::Configure& request) {
  ASSIGN_OR_RETURN(const Settings wanted, ToSettings(request.config(), shape()));
  if (request.secret().key_id() != 0 && request.secret().secret().size() != IFOE_KEY_BYTES) {
    return absl::InvalidArgumentError(fmt::format("a secret has {} bytes", int{IFOE_KEY_BYTES}));
  }
  if (held_ && request.config().term() < held_->record.config.term()) {
    return absl::FailedPreconditionError("a manager with a later term has taken over");
  }
  refused_from_.reset();
  const bool live = held_ && !NeedsReset(held_->settings, wanted);
  const absl::Status status = live ? Adjust(request, wanted) : Replace(request, wanted);
  if (held_) Save();
  return status;
}

absl::Status Device::Replace(const pb::Configure& request, const Settings& wanted) {
  RETURN_IF_ERROR(LeaveInAmdgpu(wanted));
  // Until this has worked, the old configuration is in force and is what the manager must see.
  RETURN_IF_ERROR(ifoe_->Reset());
  held_.reset();
  // Or a restart could take the old record, and its keys, for the new configuration's.
  RETURN_IF_ERROR(RemoveRecord(record_path_));
  Held next = {.record = {request.config()}, .settings = wanted};
  const absl::Status status = WalkPhases(request, next);
  if (status.ok()) {
    held_ = std::move(next);
  } else {
    // The old configuration is gone, and no part of the new one shall carry traffic.
    ifoe_->Reset().IgnoreError();
  }
  return status;
}

absl::Status Device::WalkPhases(const pb::Configure& request, Held& next) {
  const Settings& wanted = next.settings;
  RETURN_IF_ERROR(Provide(*ifoe_, wanted, LocalMembers(wanted)));
  if (wanted.vpod != kNoVpod) {
    RETURN_IF_ERROR(ifoe_->Enter(IFOE_PHASE_TENANT));
    RETURN_IF_ERROR(ifoe_->SetEncrypted(wanted.keys.has_value()));
    RETURN_IF_ERROR(ChangeKeys(*ifoe_, next.keyring, wanted, request.secret()));
    RETURN_IF_ERROR(ifoe_->Enable(wanted.members));
    RETURN_IF_ERROR(ifoe_->Enter(IFOE_PHASE_SHOWTIME));
  }
  ASSIGN_OR_RETURN(config_, ifoe_->ReadConfig());
  ASSIGN_OR_RETURN(links_, ReadLinks(*ifoe_));
  if (!ReadsBack(wanted, config_, links_)) {
    return absl::InternalError("the device does not read back what was set");
  }
  ASSIGN_OR_RETURN(next.record.peers_checksum, ReadPeersChecksum(*ifoe_, wanted));
  for (const auto& [station, ports] : shape().stations) {
    RETURN_IF_ERROR(MendPaths(*ifoe_, station, wanted, links_));
  }
  stale_stations_.clear();
  return absl::OkStatus();
}

// After a failure the stations stay stale, so the next look puts the old paths back.
absl::Status Device::Adjust(const pb::Configure& request, const Settings& wanted) {
  for (const auto& [station, ports] : shape().stations) {
    const auto same = [&](size_t i) { return held_->settings.ports[i] == wanted.ports[i]; };
    if (!std::ranges::all_of(ports, same)) stale_stations_.insert(station);
    if (!stale_stations_.contains(station)) continue;
    RETURN_IF_ERROR(MendPaths(*ifoe_, station, wanted, links_));
  }
  RETURN_IF_ERROR(ChangeKeys(*ifoe_, held_->keyring, wanted, request.secret()));
  stale_stations_.clear();
  held_->record.config = request.config();
  held_->settings = wanted;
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
  record_trouble_ = SaveRecord(
      record_path_,
      {WithKeys(held_->record.config, held_->keyring.Lasting()), held_->record.peers_checksum});
  if (!record_trouble_.ok()) RemoveRecord(record_path_).IgnoreError();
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
  if (held_) {
    *accelerator.mutable_config() = WithKeys(held_->record.config, held_->keyring.held());
  } else if (config_.members.any() || (observe_only_ && config_.id)) {
    *accelerator.mutable_config() = DescribeForeign(config_, gpu_.membership.vpod);
  }
  // Where nobody can tell, a change has to be forced.
  if (accelerator.config().vpod_id() != 0) accelerator.set_open_windows(gpu_.programs.value_or(1));
  if (accelerator.has_config()) accelerator.set_warning(Warning(accelerator.config()));
  return accelerator;
}

// The gravest, since there is room for one.
std::string Device::Warning(const pb::AcceleratorConfig& config) const {
  if (held_ && !amdgpu_trouble_.ok()) {
    return fmt::format(
        "has a vPod that amdgpu does not take: {}; see the kernel's log, and the "
        "unit's ReadWritePaths=",
        amdgpu_trouble_);
  }
  if (!held_ && config.vpod_id() != 0) {
    if (config_.phase != IFOE_PHASE_SHOWTIME) {
      return "carries no traffic, since it is not in the showtime phase; see its manager";
    }
    IdBitmap unreached = config_.members & ~config_.enabled;
    if (config_.id) unreached.reset(config_.id->value());
    if (unreached.any()) return "has members that are not enabled; see its manager";
  }
  if (std::string text = Disagreement(gpu_, MembershipOf(config)); !text.empty()) return text;
  if (config.vpod_id() == 0) return "";
  std::vector<uint32_t> stopped, portless;
  for (const auto& [number, station] : links_.stations) {
    if (!station.working) stopped.push_back(number);
    if (held_ && ChoosePaths(shape(), number, held_->settings, links_).lacks_a_port) {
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
  if (held_ && !path_trouble_.ok()) return fmt::format("has stale paths: {}", path_trouble_);
  if (held_ && !record_trouble_.ok()) {
    return fmt::format("would be reset after a restart of its agent: {}; check runtime_dir",
                       record_trouble_);
  }
  return gpu_.programs
             ? ""
             : "counts as busy, since KFD does not list it; check the unit's DeviceAllow=";
}

}  // namespace ualink::amd

// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/amd_backend.h"

#include <list>
#include <set>

#include "common/base/status_macros.h"
#include "common/domain/devices.h"
#include "daemon/node/amd/follower.h"
#include "daemon/node/amd/meter.h"
#include "daemon/node/telemetry/instruments.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
namespace pb = node::v1;

// The driver pings one path at a time. Paths not reached within this time count as not probed.
constexpr auto kPingRoundTimeout = 20s;
// Well within what systemd allows a start, whatever the driver's timeout.
constexpr auto kFirstScanTimeout = 10s;

struct Unit {
  Unit(const NodeConfig& node, uint32_t index, const std::function<void()>& on_change)
      : guid(ToString(node.accelerators[index].guid)),
        meter(node.accelerators[index].pci_address, node.driver_timeout),
        gpu(amd::GpuOf(node, index)),
        gpu_calls(node.driver_timeout),
        follower(node, index, on_change) {}

  const std::string guid;
  amd::Meter meter;
  const amd::Amdgpu gpu;
  amd::BoundedCalls gpu_calls;  // For ReadHealth, which one thread calls.
  amd::Follower follower;
};

bool CanProbe(const pb::Accelerator& accelerator, const PathProbe& path) {
  const pb::AcceleratorConfig& config = accelerator.config();
  return path.port < accelerator.ports_size() && path.port < config.ports_size() &&
         accelerator.ports(path.port).carrier() && config.ports(path.port).has_plane() &&
         path.peer.value() != config.accelerator_id() && path.peer.value() < kMaxAccelerators &&
         BitmapFromBytes(config.members())[path.peer.value()];
}

class AmdBackend final : public Backend, public Instruments {
 public:
  AmdBackend(const NodeConfig& config, const std::function<void()>& on_change) {
    for (uint32_t index = 0; index < config.accelerators.size(); ++index) {
      units_.emplace_back(config, index, on_change);
    }
  }

  // Waits for the first scan of each device. If none is found, the driver is missing or of
  // another version, or the configuration file is wrong.
  absl::Status CheckAnyFound() const {
    absl::Status first_error;
    bool found = false;
    const auto deadline = std::chrono::steady_clock::now() + kFirstScanTimeout;
    for (const Unit& unit : units_) {
      unit.follower.AwaitFirstScan(deadline);
      const absl::Status status = unit.follower.report()->accelerator.status();
      first_error.Update(status);
      found |= !absl::IsNotFound(status) && !absl::IsUnimplemented(status);
    }
    return found ? absl::OkStatus() : first_error;
  }

  std::vector<std::string> Capabilities() const override { return {kLiveDrains, kEncryption}; }

  std::map<std::string, std::string> Versions() const override {
    std::set<std::string> firmware;
    for (const Unit& unit : units_) firmware.insert(unit.follower.report()->shape.firmware);
    firmware.erase("");
    std::map<std::string, std::string> versions = {
        {"firmware", fmt::format("{}", fmt::join(firmware, ", ")).substr(0, 255)}};
    if (std::string driver = amd::DriverVersion(); !driver.empty()) versions["driver"] = driver;
    return versions;
  }

  absl::StatusOr<std::vector<pb::Accelerator>> Read() override {
    std::vector<pb::Accelerator> accelerators;
    for (const Unit& unit : units_) {
      const auto report = unit.follower.report();
      if (report->accelerator.ok()) accelerators.push_back(*report->accelerator);
    }
    return accelerators;
  }

  absl::Status Configure(const pb::Configure& request) override {
    ASSIGN_OR_RETURN(Unit* const unit, Find(request.guid()));
    return unit->follower.Configure(request);
  }

  bool ConfiguresSlowly() const override { return true; }

  Instruments* instruments() override { return this; }

  absl::StatusOr<std::vector<FrameCounts>> ReadCounters(const std::string& guid) override {
    ASSIGN_OR_RETURN(Unit* const unit, Find(guid));
    const auto report = unit->follower.report();
    RETURN_IF_ERROR(report->accelerator.status());
    ASSIGN_OR_RETURN(auto counts, unit->meter.ReadCounters(report->shape.device));
    std::vector<FrameCounts> ports;
    for (const amd::Ifoe::Shape::Port& port : report->shape.ports) {
      ports.push_back(counts[port.number]);
    }
    return ports;
  }

  absl::StatusOr<AcceleratorHealth> ReadHealth(const std::string& guid) override {
    ASSIGN_OR_RETURN(Unit* const unit, Find(guid));
    const auto report = unit->follower.report();
    RETURN_IF_ERROR(report->accelerator.status());
    AcceleratorHealth health;
    ASSIGN_OR_RETURN(health.device, unit->gpu_calls.Run([gpu = unit->gpu] {
      return absl::StatusOr<DeviceHealth>(gpu.ReadHealth());
    }));
    // The GPU's own readings need no access to the character device.
    auto fec = unit->meter.ReadFec(report->shape.device);
    if (!fec.ok()) return health;
    for (const amd::Ifoe::Shape::Port& port : report->shape.ports) {
      health.ports.push_back((*fec)[port.number]);
    }
    return health;
  }

  size_t PathsPingedAtOnce() const override { return 1; }

  absl::Status Ping(const std::string& guid, std::span<PathProbe> paths, uint32_t count,
                    Duration /*timeout*/) override {
    ASSIGN_OR_RETURN(Unit* const unit, Find(guid));
    const auto deadline = std::chrono::steady_clock::now() + kPingRoundTimeout;
    for (PathProbe& path : paths) {
      if (std::chrono::steady_clock::now() > deadline) break;
      const auto report = unit->follower.report();
      RETURN_IF_ERROR(report->accelerator.status());
      if (!CanProbe(*report->accelerator, path)) continue;
      const amd::Ifoe::Shape& shape = report->shape;
      RETURN_IF_ERROR(unit->meter.Ping(shape.device, shape.ports[path.port].number, count, path));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<AllReduceMember>> JoinAllReduce(
      const AllReducePosition&) override {
    return absl::UnimplementedError("the agent runs no all-reduce on AMD's GPUs; use RCCL's tests");
  }

 private:
  absl::StatusOr<Unit*> Find(const std::string& guid) {
    for (Unit& unit : units_) {
      if (unit.guid == guid) return &unit;
    }
    return absl::NotFoundError("not an accelerator of this node");
  }

  std::list<Unit> units_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenAmdBackend(const NodeConfig& config,
                                                        const std::function<void()>& on_change) {
  auto backend = std::make_unique<AmdBackend>(config, on_change);
  RETURN_IF_ERROR(backend->CheckAnyFound());
  return backend;
}

}  // namespace ualink

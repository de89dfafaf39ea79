// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bitset>
#include <chrono>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "daemon/node/agent/config.h"
#include "daemon/node/amd/amdgpu.h"
#include "daemon/node/amd/keyring.h"
#include "daemon/node/amd/record.h"
#include "daemon/node/amd/sequence.h"

namespace ualink::amd {

// What the driver's events say may have changed since the last scan.
struct Changes {
  bool links = false;
  // By number: the ports whose carrier has changed, though it may be as it was again.
  std::bitset<IFOE_MAX_PORTS> ports;
  bool phase = false;
};

Amdgpu GpuOf(const NodeConfig& node, uint32_t index);

// Reads and configures one accelerator, and repairs its paths. No call waits for the driver much
// longer than the configured timeout. Not thread-safe.
class Device {
 public:
  Device(const NodeConfig& node, uint32_t index);

  // Returns the socket on which the driver's events arrive. Call it again after Scan has failed.
  absl::StatusOr<GenlSocket> Connect();
  bool connected() const { return ifoe_.has_value(); }
  // Only while it is connected.
  const Ifoe::Shape& shape() const { return ifoe_->shape(); }
  absl::StatusOr<node::v1::Accelerator> Scan(Changes changes);
  // Call Scan next, whatever the outcome.
  absl::Status Configure(const node::v1::Configure& request);

 private:
  // A configuration of ours that the device still has.
  struct AppliedConfig {
    Record record;
    Settings settings;
    Keyring keyring;
  };

  absl::Status Read(Changes changes);
  absl::Status VerifyApplied(bool thoroughly);
  void MarkStalePaths(const Links& now, const Changes& changes);
  absl::Status RepairStalePaths();
  absl::Status FollowAmdgpu();
  absl::Status LeaveInAmdgpu(const Settings& desired);

  absl::Status Replace(const node::v1::Configure& request, const Settings& desired);
  absl::Status WalkPhases(const node::v1::Configure& request, AppliedConfig& next);
  absl::Status Adjust(const node::v1::Configure& request, const Settings& desired);
  IdBitmap LocalMembers(const Settings& settings) const;
  void Save();

  node::v1::Accelerator Describe() const;
  std::optional<Disagreement> CompareWithAmdgpu(const node::v1::Accelerator& accelerator) const;
  std::string Warning(const node::v1::AcceleratorConfig& config,
                      const std::optional<Disagreement>& disagreement) const;

  const LocalAccelerator listed_;
  const uint32_t index_;
  const size_t accelerators_in_node_;
  const bool observe_only_;
  const std::filesystem::path record_path_;
  const Amdgpu amdgpu_;

  BoundedCalls calls_;
  std::optional<Ifoe> ifoe_;
  bool loaded_record_ = false;
  std::optional<AppliedConfig> applied_;

  // As last read.
  Ifoe::Config config_;
  Links links_;
  Amdgpu::View gpu_;
  std::chrono::steady_clock::time_point links_due_;

  std::set<uint32_t> stale_stations_;
  std::chrono::steady_clock::time_point resume_due_;
  // What amdgpu held when it last refused the vPod. It is asked again after a change, or a pause.
  std::optional<Membership> refused_from_;
  std::chrono::steady_clock::time_point amdgpu_due_;
  absl::Status amdgpu_error_;
  absl::Status path_error_;
  absl::Status record_error_;
};

}  // namespace ualink::amd

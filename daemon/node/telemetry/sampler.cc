// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/telemetry/sampler.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "daemon/node/telemetry/identity.h"

namespace ualink {
namespace {

// The manager drops samples of an accelerator that it does not know yet, so unchanged counters are
// sent again this often.
constexpr uint64_t kWholeSampleEvery = 10;

}  // namespace

std::vector<PathProbe> Sampler::Probe(const LocalDevice& device, const std::stop_token& stop) {
  const AcceleratorConfig& config = *device.config;
  Probing& probing = probing_[device.guid];
  // Skip one round after a change, which may not have reached the other members yet.
  if (std::exchange(probing.stamp, config.stamp) != config.stamp) return {};

  absl::Status status;
  std::vector<PathProbe> results = probing.schedule.RunRound(
      config, [&](std::span<PathProbe> paths, uint32_t count, Duration timeout) {
        while (!paths.empty() && status.ok() && !stop.stop_requested()) {
          const size_t size = std::min(paths.size(), instruments_.PathsPingedAtOnce());
          status = instruments_.Ping(device.guid, paths.first(size), count, timeout);
          paths = paths.subspan(size);
        }
      });
  const auto node = state_.Get();
  const LocalDevice* now = node->FindMember(config.id.value(), config.vpod);
  if (!now || now->config->stamp != config.stamp) return {};
  if (std::exchange(probing.last_error, status) != status && !status.ok()) {
    LogWarning("accelerator {}: no background probes: {}", config.id, status);
  }
  return results;
}

bool Sampler::ProbeRound(const std::stop_token& stop) {
  bool lost = false;
  const auto node = state_.Get();
  for (const LocalDevice& device : node->devices) {
    if (!device.config || device.config->vpod == kNoVpod) continue;
    const std::vector<PathProbe> results = Probe(device, stop);
    const std::lock_guard lock(mutex_);
    tpb::AcceleratorSample& sample = unreported_[device.guid];
    if (sample.vpod_id() != device.config->vpod.value()) sample.clear_probes();
    sample.set_vpod_id(device.config->vpod.value());
    for (PathProbe probe : results) {
      if (probe.sent == 0 || sample.probes_size() == kMaxProbesInSample) continue;
      lost |= probe.answered < probe.sent;
      probe.round_trip_us = 0;
      Encode(probe, *sample.add_probes());
    }
  }
  return lost;
}

tpb::Samples Sampler::TakeProbes() {
  tpb::Samples samples;
  const auto node = state_.Get();
  const std::lock_guard lock(mutex_);
  for (const LocalDevice& device : node->devices) {
    tpb::AcceleratorSample& sample = *samples.add_accelerators();
    sample = std::move(unreported_[device.guid]);
    sample.set_guid(device.guid);
  }
  unreported_.clear();
  return samples;
}

void Sampler::AddCounters(tpb::AcceleratorSample& sample, bool whole) {
  auto ports = instruments_.ReadCounters(sample.guid());
  // The agent's session reports an accelerator that is gone; here its samples only age.
  if (!ports.ok()) return;
  sample.set_counted(true);
  std::vector<FrameCounts>& before = reported_[sample.guid()];
  for (uint32_t port = 0; port < ports->size(); ++port) {
    if (!whole && port < before.size() && before[port] == (*ports)[port]) continue;
    tpb::PortCounters& changed = *sample.add_ports();
    changed.set_port(port);
    Encode((*ports)[port], *changed.mutable_counters());
  }
  before = *std::move(ports);
}

void Sampler::AddHealth(tpb::Samples& samples) {
  Encode(DeviceHealth{ReadHostIdentity()}, *samples.mutable_health());
  for (tpb::AcceleratorSample& sample : *samples.mutable_accelerators()) {
    const absl::StatusOr<AcceleratorHealth> health = instruments_.ReadHealth(sample.guid());
    if (!health.ok()) continue;
    Encode(health->device, *sample.mutable_health());
    for (const PortHealth& port : health->ports) Encode(port, *sample.add_port_health());
  }
}

tpb::Samples Sampler::TakeSamples(Time now) {
  tpb::Samples samples = TakeProbes();
  const bool whole = samples_++ % kWholeSampleEvery == 0;
  for (tpb::AcceleratorSample& sample : *samples.mutable_accelerators()) AddCounters(sample, whole);
  if (health_.TakeIfDue(now)) AddHealth(samples);
  return samples;
}

}  // namespace ualink

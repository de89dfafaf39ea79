// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/switch_counters.h"

#include <algorithm>
#include <future>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/domain/counter_fields.h"
#include "common/net/switches/dialects.h"

namespace ualink {
namespace {

// A switch that is slow to answer is busy, so it is read less often: for a tenth of the time, but
// at least once in so many intervals.
constexpr int kPauseToReading = 10;
constexpr int kMostIntervals = 4;

FrameCounts ToCounts(std::map<oc::Field, uint64_t>& values) {
  using enum oc::Field;
  return {.tx_frames = values[kOutPackets],
          .tx_bytes = values[kOutOctets],
          .rx_frames = values[kInPackets],
          .rx_bytes = values[kInOctets],
          .tx_dropped = SaturatingAdd(values[kOutDiscards], values[kOutErrors]),
          // The errors ought to include the bad checksums, but some switches keep only one of them.
          .rx_damaged = std::max(values[kInErrors], values[kInFcsErrors]),
          .rx_dropped = values[kInDiscards]};
}

// With no counts yet.
std::vector<SwitchPortSample> PortsOf(const Snapshot& snapshot, SwitchPosition position) {
  std::vector<SwitchPortSample> ports;
  for (const auto& [id, view] : snapshot.accelerators) {
    for (size_t port = 0; port < view->links.size(); ++port) {
      const LinkView& link = view->links[port];
      if (link.far_switch == position) ports.push_back({id, port, link.switch_port, {}});
    }
  }
  return ports;
}

// One connection to one switch. After a failure it is replaced.
class SwitchReader {
 public:
  SwitchReader(TelemetryHub& hub, SwitchPosition position, const Address& address,
               const switches::Access& access, HealthSchedule& health_schedule)
      : hub_(hub),
        position_(position),
        health_schedule_(health_schedule),
        access_(access),
        connection_(switches::Connection::To(address, {})) {}
  ~SwitchReader() { connection_->Cancel(); }

  void Start() {
    started_ = hub_.now();
    reading_ = std::async(std::launch::async, [this] {
      absl::Status status = Read();
      ended_ = hub_.now();
      return status;
    });
  }

  // The outcome of Start, once; nothing while it is under way.
  std::optional<absl::Status> Poll() {
    if (!busy() || reading_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return {};
    return reading_.get();
  }
  bool busy() const { return reading_.valid(); }
  // Once Poll has given the outcome.
  Time NextDue(Duration interval) const {
    return started_ +
           std::clamp(kPauseToReading * (ended_ - started_), interval, kMostIntervals * interval);
  }

 private:
  absl::Status Read() {
    if (!dialect_) {
      ASSIGN_OR_RETURN(dialect_, switches::NegotiateDialect(*connection_, access_));
    }
    std::vector<SwitchPortSample> samples = PortsOf(*hub_.snapshot(), position_);
    switches::PortCounters counters;
    for (const auto& [id, port, name, counts] : samples) counters.try_emplace(name);
    SwitchHealth health;
    for (const auto& [name, values] : counters) health.ports.try_emplace(name);
    RETURN_IF_ERROR(dialect_->ReadCounters(counters));
    std::erase_if(samples, [&](const SwitchPortSample& sample) {
      return counters[sample.switch_port].empty();
    });
    for (auto& [id, port, name, counts] : samples) counts = ToCounts(counters[name]);
    hub_.AddSwitchSamples(position_, samples);
    if (!health_schedule_.TakeIfDue(started_)) return absl::OkStatus();
    RETURN_IF_ERROR(dialect_->ReadHealth(health));
    hub_.AddSwitchHealth(position_, health);
    return absl::OkStatus();
  }

  TelemetryHub& hub_;
  const SwitchPosition position_;
  HealthSchedule& health_schedule_;  // It outlasts the connection.
  const switches::Access access_;
  const std::unique_ptr<switches::Connection> connection_;
  std::unique_ptr<switches::Dialect> dialect_;
  Time started_;
  Time ended_;
  std::future<absl::Status> reading_;
};

class SwitchSampler final : public CounterSource {
 public:
  SwitchSampler(TelemetryHub& hub, switches::AccessList access)
      : hub_(hub), access_(std::move(access)) {}

  void Tick() override {
    const auto snapshot = hub_.snapshot();
    // Read only switches that answer the manager, so that no forbidden address is ever dialled.
    std::erase_if(switches_, [&](const auto& entry) {
      const auto view = snapshot->switches.find(entry.first);
      return view == snapshot->switches.end() || !view->second->answers ||
             view->second->address != entry.second.address;
    });
    const Time now = hub_.now();
    const Duration interval = hub_.pacing().switch_interval;
    int64_t index = 0;
    for (const auto& [position, view] : snapshot->switches) {
      if (!view->answers) continue;
      // The first readings are spread over the interval, and so the later ones are too.
      const Time first = now + interval * index++ / std::ssize(snapshot->switches);
      Sample(*view, switches_.try_emplace(position, Sampled{view->address, first}).first->second,
             now, interval);
    }
  }

 private:
  struct Sampled {
    std::string address;
    Time due;
    HealthSchedule health_schedule;
    std::unique_ptr<SwitchReader> reader;
    absl::Status last_error;
    bool has_read = false;  // through `reader`
  };

  void Sample(const SwitchView& view, Sampled& device, Time now, Duration interval) {
    if (const auto status = device.reader ? device.reader->Poll() : std::nullopt) {
      device.due = device.reader->NextDue(interval);
      if (std::exchange(device.has_read, status->ok()) && absl::IsUnavailable(*status)) {
        // Some switches hang up on a connection that is idle between two readings.
        device.due = now;
      } else if (std::exchange(device.last_error, *status).code() != status->code() &&
                 !status->ok()) {
        LogWarning("switch {}: cannot read its counters or health: {}; trying again", view.name,
                   *status);
      }
      if (!status->ok()) device.reader.reset();
    }
    if (now < device.due || (device.reader && device.reader->busy())) return;
    device.due = now + interval;
    if (!device.reader) {
      const absl::StatusOr<Address> address = ParseAddress(view.address);
      if (!address.ok()) return;
      device.reader = std::make_unique<SwitchReader>(
          hub_, view.position, *address, access_.For(view.address), device.health_schedule);
    }
    device.reader->Start();
  }

  TelemetryHub& hub_;
  const switches::AccessList access_;
  std::map<SwitchPosition, Sampled> switches_;
};

}  // namespace

std::unique_ptr<CounterSource> SampleSwitches(TelemetryHub& hub, switches::AccessList access) {
  return std::make_unique<SwitchSampler>(hub, std::move(access));
}

}  // namespace ualink

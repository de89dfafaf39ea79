// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/telemetry/error_trend.h"
#include "daemon/manager/telemetry/inventory.h"

namespace ualink {

// What is known of one end of a link. measurement.h describes most of it.
struct EndHealth {
  Time sampled_at;
  std::optional<float> temperature_c;
  std::optional<float> rx_power_dbm;
  std::optional<float> tx_power_dbm;
  std::optional<uint64_t> corrected_blocks;
  std::optional<uint64_t> uncorrectable_blocks;
  ErrorTrend trend;
  // The trend has begun again since the first reading, for a loss of carrier or a new module.
  bool retrained = false;
};

// To four figures, for the API, which would otherwise show digits that were never measured.
double Rounded(double reading);

struct FecCounts {
  uint64_t corrected_blocks = 0;
  uint64_t uncorrectable_blocks = 0;

  // Saturates instead of wrapping.
  FecCounts& operator+=(const FecCounts& other);
};

// The latest health that devices have reported, and the trend of each link's errors. It has no
// clock, thread or lock. Only an accelerator whose links report anything takes memory.
class HealthTable {
 public:
  struct Device {
    Time sampled_at;
    std::optional<float> temperature_c;
  };

  explicit HealthTable(Time started) : started_(started) {}

  Time started() const { return started_; }

  // Call it with the latest snapshot before adding readings, which must be of its parts.
  void Track(const Snapshot& snapshot);

  // Of a node, an accelerator or a switch.
  void AddDevice(PartId part, const DeviceHealth& health, Time now);
  // Returns what the counters add: nothing at first, or after the device has started counting
  // again.
  FecCounts AddPort(PartId link, LinkSide side, const PortHealth& health, Time now);

  const Inventory& inventory() const { return inventory_; }
  std::optional<Device> FindDevice(PartId part) const;
  std::optional<EndHealth> FindEnd(PartId link, LinkSide side) const;

  // The links that have had trouble since the last call, with what their counters added then: those
  // that degrade, lost a block or their carrier, or have a new module.
  std::map<PartId, FecCounts> TakeTroubled() { return std::exchange(troubled_, {}); }

 private:
  static constexpr int16_t kNoReading = INT16_MIN;
  static constexpr uint64_t kNoCount = UINT64_MAX;

  // An EndHealth in little room: the largest rack has 147,456.
  struct End {
    uint64_t corrected_blocks = kNoCount;
    uint64_t corrected_bits = kNoCount;
    uint64_t uncorrectable_blocks = kNoCount;
    ErrorTrend trend;
    uint32_t sampled_at_s = 0;  // Since 1970. Zero before the first reading.
    // In hundredths.
    int16_t temperature_c = kNoReading;
    int16_t rx_power_dbm = kNoReading;
    int16_t tx_power_dbm = kNoReading;
    bool retrained = false;
    bool was_down = false;  // Since the last reading, so the counters' growth gives no rate.
  };
  struct Accelerator {
    std::shared_ptr<const AcceleratorView> view;  // Null if there is none with this ID.
    std::array<std::vector<End>, 2> ends;         // By side, and then by port or empty.
  };

  void UpdateView(Accelerator& accelerator, std::shared_ptr<const AcceleratorView> view);
  void ForgetNodeSide(Accelerator& accelerator);
  static void Retrain(End& end);
  static std::optional<double> ErrorRate(const End& before, const End& now, const LinkView& link);

  Time started_;
  std::vector<Accelerator> accelerators_{kMaxAccelerators};  // By ID.
  std::map<PartId, Device> devices_;
  Inventory inventory_;
  std::map<PartId, FecCounts> troubled_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/transceiver.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"

namespace ualink {
namespace {

// The first byte of every module.
constexpr uint8_t kSfpIdentifier = 0x03;
constexpr uint8_t kQsfpIdentifiers[] = {0x0c, 0x0d, 0x11};
constexpr uint8_t kCmisIdentifiers[] = {0x18, 0x19, 0x1b, 0x1e, 0x1f, 0x20};

// One half, addressed by the offsets that the standards give. One that was not read has no values.
class Half {
 public:
  Half(const ModuleReader& read, ModuleHalf which) : bytes_(read(which)) {
    if (bytes_.size() != ModuleHalf::kBytes) bytes_.clear();
  }

  uint8_t Byte(size_t at) const { return bytes_.empty() ? 0 : bytes_[at % ModuleHalf::kBytes]; }
  bool Bit(size_t at, int bit) const { return (Byte(at) >> bit & 1) != 0; }

  std::string Label(size_t at) const {
    constexpr size_t kLabelBytes = 16;
    if (bytes_.empty()) return "";
    const std::string text = bytes_.substr(at % ModuleHalf::kBytes, kLabelBytes);
    return std::string(absl::StripAsciiWhitespace(text.c_str()));
  }

  // In 1/256 of a degree. A cable without a sensor has zero there.
  std::optional<float> Temperature(size_t at) const {
    if (Word(at) == 0) return std::nullopt;
    return static_cast<float>(static_cast<int16_t>(Word(at))) / 256;
  }

  // Each lane has a word, in 0.1 microwatts. A dark one counts as the least that can be measured.
  std::optional<float> WeakestDbm(size_t at, uint8_t lanes) const {
    if (bytes_.empty() || lanes == 0) return std::nullopt;
    uint16_t weakest = UINT16_MAX;
    for (size_t lane = 0; lanes >> lane != 0; ++lane) {
      if ((lanes >> lane & 1) != 0) weakest = std::min(weakest, Word(at + 2 * lane));
    }
    return 10 * std::log10(std::max<float>(weakest, 1) / 10'000);
  }

 private:
  uint16_t Word(size_t at) const { return static_cast<uint16_t>(Byte(at) << 8 | Byte(at + 1)); }

  std::string bytes_;
};

Half Page(const ModuleReader& read, uint8_t page) { return {read, {ModuleHalf::kBytes, page}}; }

PortHealth ReadSfp(const ModuleReader& read, const Half& lower) {
  PortHealth health = {.module = {.serial = lower.Label(68), .part_number = lower.Label(40)}};
  const bool has_sensors = lower.Bit(92, 6), is_calibrated = lower.Bit(92, 5);
  if (!has_sensors || !is_calibrated) return health;
  const Half sensors(read, {.i2c_address = 0x51});
  health.temperature_c = sensors.Temperature(96);
  health.tx_power_dbm = sensors.WeakestDbm(102, 1);
  health.rx_power_dbm = sensors.WeakestDbm(104, 1);
  return health;
}

PortHealth ReadQsfp(const ModuleReader& read, const Half& lower) {
  constexpr uint8_t kLanes = 0b1111;
  const Half upper = Page(read, 0);
  PortHealth health = {.module = {.serial = upper.Label(196), .part_number = upper.Label(168)},
                       .temperature_c = lower.Temperature(22)};
  const bool is_copper = upper.Byte(147) >> 4 >= 0xa;
  if (is_copper || !health.temperature_c) return health;
  health.rx_power_dbm = lower.WeakestDbm(34, kLanes);
  if (upper.Bit(220, 2)) health.tx_power_dbm = lower.WeakestDbm(50, kLanes);
  return health;
}

PortHealth ReadCmis(const ModuleReader& read, const Half& lower) {
  const Half upper = Page(read, 0);
  PortHealth health = {.module = {.serial = upper.Label(166), .part_number = upper.Label(148)},
                       .temperature_c = lower.Temperature(14)};
  const bool has_one_page = lower.Bit(2, 7);
  if (has_one_page) return health;
  const Half abilities = Page(read, 0x01), sensors = Page(read, 0x11);
  const auto lanes = static_cast<uint8_t>(~upper.Byte(210));
  if (abilities.Bit(160, 1)) health.tx_power_dbm = sensors.WeakestDbm(154, lanes);
  if (abilities.Bit(160, 2)) health.rx_power_dbm = sensors.WeakestDbm(186, lanes);
  return health;
}

}  // namespace

PortHealth ReadTransceiver(const ModuleReader& read) {
  const Half lower(read, {});
  const uint8_t identifier = lower.Byte(0);
  if (identifier == kSfpIdentifier) return ReadSfp(read, lower);
  if (std::ranges::count(kQsfpIdentifiers, identifier) > 0) return ReadQsfp(read, lower);
  if (std::ranges::count(kCmisIdentifiers, identifier) > 0) return ReadCmis(read, lower);
  return {};
}

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/health.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/net/gnmi/value.h"
#include "common/net/switches/gnmi/readings.h"
#include "common/net/switches/sonic/port_names.h"
#include "common/net/switches/sonic/state.h"

namespace ualink::sonic {
namespace {

constexpr int kMostLanes = 8;

PartIdentity PartOf(const Table& table, std::string_view key) {
  return {switches::ParseLabel(Lookup(table, key, "serial")),
          switches::ParseLabel(Lookup(table, key, "model"))};
}

// The ports of one cage each show all lanes of its module. Each has an equal share of them, in the
// order of `subport`, which counts from 1.
std::optional<float> WeakestLane(const Table& ports, const Table& sensors, const std::string& port,
                                 std::string_view direction) {
  std::vector<float> lanes;
  for (int lane = 1; lane <= kMostLanes; ++lane) {
    const std::string text = Lookup(sensors, port, fmt::format("{}{}power", direction, lane));
    if (const std::optional<float> power = switches::ParsePower(text)) lanes.push_back(*power);
  }
  if (lanes.empty()) return std::nullopt;
  const std::string cage = Lookup(ports, port, "index");
  const auto sharers = static_cast<size_t>(std::ranges::count_if(
      ports, [&](const auto& other) { return Lookup(other.second, "index") == cage; }));
  const uint64_t subport = oc::ParseNumber(Lookup(ports, port, "subport")).value_or(0);
  if (subport == 0 || subport > sharers || lanes.size() % sharers != 0)
    return std::ranges::min(lanes);
  const size_t share = lanes.size() / sharers;
  return std::ranges::min(std::span(lanes).subspan((subport - 1) * share, share));
}

absl::Status ReadChassis(const Database& database, DeviceHealth& chassis) {
  ASSIGN_OR_RETURN(const Table info, database.Read(kChassis));
  ASSIGN_OR_RETURN(const Table sensors, database.Read(kTemperatures));
  chassis = {PartOf(info, "chassis 1")};
  for (const auto& [name, fields] : sensors) {
    switches::KeepHighest(chassis.temperature_c,
                          switches::ParseReading(Lookup(fields, "temperature")));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadHealth(const Database& database, SwitchHealth& health) {
  RETURN_IF_ERROR(ReadChassis(database, health.chassis));
  State state;
  RETURN_IF_ERROR(ReadPorts(database, state));
  const PortNames names(state.ports);
  std::vector<std::string> ports;
  for (const auto& [port, values] : health.ports) ports.push_back(names.Native(port));
  absl::StatusOr<Table> counters = ReadPortCounters(database, ports);
  if (absl::IsNotFound(counters.status())) counters = Table();
  RETURN_IF_ERROR(counters.status());
  ASSIGN_OR_RETURN(const Table modules, database.Read(kModules));
  ASSIGN_OR_RETURN(const Table sensors, database.Read(kModuleSensors));

  for (auto& [shown, values] : health.ports) {
    const std::string port = names.Native(shown);
    const auto count = [&](std::string_view name) {
      return oc::ParseNumber(Lookup(*counters, port, name));
    };
    values = {.module = PartOf(modules, port),
              .temperature_c = switches::ParseReading(Lookup(sensors, port, "temperature")),
              .rx_power_dbm = WeakestLane(state.ports, sensors, port, "rx"),
              .tx_power_dbm = WeakestLane(state.ports, sensors, port, "tx"),
              .corrected_blocks = count("SAI_PORT_STAT_IF_IN_FEC_CORRECTABLE_FRAMES"),
              .uncorrectable_blocks = count("SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES"),
              .corrected_bits = count("SAI_PORT_STAT_IF_IN_FEC_CORRECTED_BITS")};
  }
  return absl::OkStatus();
}

}  // namespace ualink::sonic

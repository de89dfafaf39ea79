// SPDX-License-Identifier: Apache-2.0
//
// SONiC's Redis databases, as its gNMI server shows them under the origin "sonic-db".
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/switches/gnmi/connection.h"

namespace ualink::sonic {

inline constexpr char kOrigin[] = "sonic-db";

inline constexpr size_t kMaxEntries = 131072;
inline constexpr size_t kMaxTextBytes = 255;

struct TableName {
  std::string_view database;
  std::string_view table;

  bool operator==(const TableName&) const = default;
};

inline constexpr TableName kMetadata = {"CONFIG_DB", "DEVICE_METADATA"};
inline constexpr TableName kVlans = {"CONFIG_DB", "VLAN"};
inline constexpr TableName kMembers = {"CONFIG_DB", "VLAN_MEMBER"};
inline constexpr TableName kPorts = {"APPL_DB", "PORT_TABLE"};
inline constexpr TableName kNeighbors = {"APPL_DB", "LLDP_ENTRY_TABLE"};
inline constexpr TableName kOwnChassis = {"APPL_DB", "LLDP_LOC_CHASSIS"};
inline constexpr TableName kSwitchSettings = {"APPL_DB", "SWITCH_TABLE"};
inline constexpr TableName kRequestedFdb = {"APPL_DB", "FDB_TABLE"};
inline constexpr TableName kInstalledFdb = {"STATE_DB", "FDB_TABLE"};
inline constexpr TableName kAsicMembers = {"ASIC_DB", "ASIC_STATE:SAI_OBJECT_TYPE_VLAN_MEMBER"};
inline constexpr TableName kAsicPorts = {"ASIC_DB", "ASIC_STATE:SAI_OBJECT_TYPE_BRIDGE_PORT"};
inline constexpr TableName kAsicVlans = {"ASIC_DB", "ASIC_STATE:SAI_OBJECT_TYPE_VLAN"};
inline constexpr TableName kChassis = {"STATE_DB", "CHASSIS_INFO"};
inline constexpr TableName kTemperatures = {"STATE_DB", "TEMPERATURE_INFO"};
inline constexpr TableName kModules = {"STATE_DB", "TRANSCEIVER_INFO"};
inline constexpr TableName kModuleSensors = {"STATE_DB", "TRANSCEIVER_DOM_SENSOR"};
inline constexpr TableName kPortObjects = {"COUNTERS_DB", "COUNTERS_PORT_NAME_MAP"};
inline constexpr TableName kCounters = {"COUNTERS_DB", "COUNTERS"};

// All of it is the switch's own text. Keys have at most kMaxTextBytes, and values are cut to that.
using Fields = std::map<std::string, std::string, std::less<>>;
using Table = std::map<std::string, Fields, std::less<>>;

// Empty if the field, or the entry, is absent.
std::string Lookup(const Fields& fields, std::string_view name);
std::string Lookup(const Table& table, std::string_view key, std::string_view name);

// Reads tables with gNMI Get. What is absent reads as empty.
class Database {
 public:
  explicit Database(switches::Connection& connection) : connection_(connection) {}

  absl::StatusOr<Table> Read(TableName name) const;
  // Empty unless all of them exist.
  absl::StatusOr<Table> ReadEntries(TableName name, std::span<const std::string> keys) const;
  // Of a table that is one hash, with no keys: in COUNTERS_DB all of it, and elsewhere one field.
  absl::StatusOr<Fields> ReadHash(TableName name) const;
  absl::StatusOr<std::string> ReadField(TableName name, std::string_view field) const;
  // Empty if the switch does not tell, for whatever reason.
  std::string ReadVersion() const;

 private:
  switches::Connection& connection_;
};

// ON_CHANGE. The switch refuses it for a table that is empty.
gnmi::SubscribeRequest MakeWatch(TableName name);

// One operation of a Set.
struct Edit {
  TableName table;
  std::vector<std::string> path;    // below the table: nothing, a key, or a key and a field
  std::optional<std::string> json;  // what takes the place of whatever is there; or it is deleted

  bool operator==(const Edit&) const = default;
};

// All must be in one database.
gnmi::SetRequest MakeSet(std::span<const Edit> edits);

std::string ToJson(const std::string& value);
std::string ToJson(const Fields& fields);
std::string ToJson(const Table& table);

}  // namespace ualink::sonic

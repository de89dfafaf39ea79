// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/saved_state.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common/base/replace_file.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"

namespace ualink::switchd {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;
constexpr uintmax_t kMaxFileBytes = 4 << 20;

std::string LastError() { return std::generic_category().message(errno); }

template <typename T>
Json ByVlan(const std::map<VlanId, T>& values) {
  Json json = Json::object();
  for (const auto& [vlan, value] : values) json[std::to_string(vlan.value())] = value;
  return json;
}

// Throws if a key is no VLAN.
template <typename T>
std::map<VlanId, T> ReadByVlan(const Json& json) {
  std::map<VlanId, T> values;
  for (const auto& [key, value] : json.get<std::map<std::string, T>>()) {
    values[oc::ParseVlan(key).value()] = value;
  }
  return values;
}

std::string Serialize(const SavedState& state) {
  const Json json = {
      {"format", kFormat},
      {"election_id", {{"high", state.election_id.high}, {"low", state.election_id.low}}},
      {"vlan_names", ByVlan(state.vlan_names)},
      {"reduce_slots", ByVlan(state.reduce_slots)}};
  return json.dump() + '\n';
}

std::optional<SavedState> Parse(std::istream& file) try {
  const Json json = Json::parse(file);
  if (json.at("format") != kFormat) return std::nullopt;
  const Json& id = json.at("election_id");
  return SavedState{{id.at("high").get<uint64_t>(), id.at("low").get<uint64_t>()},
                    ReadByVlan<std::string>(json.at("vlan_names")),
                    ReadByVlan<uint16_t>(json.value("reduce_slots", Json::object()))};
} catch (const std::exception&) {
  return std::nullopt;
}

absl::StatusOr<SavedState> Load(const std::string& path) {
  std::ifstream file(path);
  if (!file && errno == ENOENT) return SavedState{};
  const std::string cause = file ? "it is damaged, or from a later version" : LastError();
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) <= kMaxFileBytes) {
    if (std::optional<SavedState> state = Parse(file)) return *std::move(state);
  }
  return absl::DataLossError(
      fmt::format("cannot read {}: {}; move it away to start without VLAN names and election ID",
                  Quoted(path), cause));
}

absl::StatusOr<UniqueFd> Lock(const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  UniqueFd lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) {
    return absl::FailedPreconditionError(
        fmt::format("cannot use directory {}: {}; correct \"runtime_dir\"", Quoted(directory),
                    error ? error.message() : LastError()));
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(
        fmt::format("another ualswitchd uses {}; stop it, or give this one its own \"runtime_dir\"",
                    Quoted(directory)));
  }
  return lock;
}

}  // namespace

absl::StatusOr<StateFile> StateFile::Open(const std::string& directory) {
  ASSIGN_OR_RETURN(UniqueFd lock, Lock(directory));
  std::string path = directory + "/state.json";
  ASSIGN_OR_RETURN(SavedState state, Load(path));
  return StateFile(std::move(path), std::move(lock), std::move(state));
}

// No fsync: whatever loses the page cache loses the bridge too.
absl::Status StateFile::Save(SavedState state) {
  if (state == state_) return absl::OkStatus();
  if (const auto error = ReplaceFile(path_, Serialize(state), {.durable = false})) {
    return absl::AbortedError(fmt::format("cannot write {}: {}", Quoted(path_), error.message()));
  }
  state_ = std::move(state);
  return absl::OkStatus();
}

}  // namespace ualink::switchd

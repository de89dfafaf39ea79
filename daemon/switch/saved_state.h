// SPDX-License-Identifier: Apache-2.0
//
// The state that ualswitchd keeps in a file.
#pragma once

#include <compare>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/unique_fd.h"
#include "common/domain/ids.h"

namespace ualink::switchd {

struct ElectionId {
  uint64_t high = 0;
  uint64_t low = 0;

  auto operator<=>(const ElectionId&) const = default;
};

// What has no place in the kernel's tables. Like them, it survives a restart of the agent, but not
// a reboot.
struct SavedState {
  ElectionId election_id;
  std::map<VlanId, std::string> vlan_names;
  std::map<VlanId, uint16_t> reduce_slots;  // None is 0.

  bool operator==(const SavedState&) const = default;
};

// Keeps a SavedState in a directory, and keeps other agents out of it.
class StateFile {
 public:
  // Creates the directory if it is absent. A file that cannot be read is an error, and stays.
  static absl::StatusOr<StateFile> Open(const std::string& directory);

  const SavedState& state() const { return state_; }
  // Changes the file and state() wholly, or not at all.
  absl::Status Save(SavedState state);

 private:
  StateFile(std::string path, UniqueFd lock, SavedState state)
      : path_(std::move(path)), lock_(std::move(lock)), state_(std::move(state)) {}

  std::string path_;
  UniqueFd lock_;
  SavedState state_;
};

}  // namespace ualink::switchd

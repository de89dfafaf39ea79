// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <thread>

#include "daemon/manager/store/etcd/client.h"

namespace ualink::etcd {

struct Entry {
  std::string value;
  int64_t revision = 0;  // Of its last write.
  int64_t lease = 0;
};

// By key, without the domain's prefix.
using Entries = std::map<std::string, Entry, std::less<>>;

// An empty one if the key is absent.
const Entry& Find(const Entries& entries, std::string_view key);

// A local copy of a domain's keys but the history's, kept current by a watch, so that a new leader
// has the state already.
class Mirror {
 public:
  // `on_change` is called from the mirror's thread. The entries are etcd's at one revision, and
  // current unless `error` says otherwise.
  using OnChange = std::function<void(const Entries&, const absl::Status& error)>;

  Mirror(Client& client, std::string prefix, OnChange on_change);

  Entries Copy() const;
  // The values whose keys start with one of these.
  std::map<std::string, std::string> ValuesUnder(const std::vector<std::string>& prefixes) const;

 private:
  absl::Status Follow(const std::stop_token& stop);
  // Gives the revision.
  absl::StatusOr<int64_t> Load(const std::stop_token& stop);
  void Take(const pb::KeyValue& item, Entries& entries) const;

  Client& client_;
  const std::string prefix_;
  const OnChange on_change_;
  mutable std::mutex mutex_;  // Only the mirror's thread changes the entries.
  Entries entries_;
  std::jthread thread_;
};

}  // namespace ualink::etcd

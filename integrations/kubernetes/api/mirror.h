// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "common/base/wakeup.h"
#include "integrations/kubernetes/api/client.h"
#include "integrations/kubernetes/api/failure_log.h"

namespace ualink::dra {

template <typename Object>
using Objects = std::vector<std::shared_ptr<const Object>>;

// A copy of one collection of the API server, which a thread keeps current. It lists, then watches,
// and lists again if the watch is lost. `Object` is one of objects.h.
template <typename Object>
class Mirror {
 public:
  Mirror(const ApiServer& server, std::string collection, const Wakeup& changed)
      : collection_(std::move(collection)),
        changed_(changed),
        thread_([this, server](const std::stop_token& stop) { Run(server, stop); }) {}

  // Nothing until the first list is complete.
  std::optional<Objects<Object>> Snapshot() const {
    const std::lock_guard lock(mutex_);
    if (!listed_) return std::nullopt;
    Objects<Object> objects;
    for (const auto& [uid, object] : objects_) objects.push_back(object);
    return objects;
  }

  // Takes the answer to a write, so that the next snapshot shows it even if the watch lags.
  void Assume(const Json& written) {
    const std::lock_guard lock(mutex_);
    if (objects_.contains(TextAt(written, {"metadata", "uid"}))) Store(objects_, written);
  }

 private:
  using ByUid = std::map<std::string, std::shared_ptr<const Object>>;

  // Bounds how long a connection that died in silence goes unnoticed.
  static constexpr std::chrono::seconds kWatchDuration{30};

  static void Store(ByUid& objects, const Json& json) {
    auto object = std::make_shared<const Object>(json);
    auto& stored = objects[object->uid];
    if (!stored || stored->version < object->version) stored = std::move(object);
  }

  void Run(const ApiServer& server, const std::stop_token& stop) {
    ApiClient api(server, stop);
    FailureLog log;
    do {
      const absl::Status status = Follow(api);
      if (!stop.stop_requested()) log.Note(status);
    } while (Pause(std::chrono::seconds(1), stop));
  }

  absl::Status Follow(ApiClient& api) {
    ByUid listed;
    ASSIGN_OR_RETURN(std::string version, api.List(collection_, [&](const Json& item) {
      if (Object::IsRelevant(item)) Store(listed, item);
    }));
    {
      const std::lock_guard lock(mutex_);
      objects_ = std::move(listed);
      listed_ = true;
    }
    changed_.Signal();
    const auto apply = [&](const Json& item, bool deleted) {
      if (!Object::IsRelevant(item)) return true;
      const std::lock_guard lock(mutex_);
      if (deleted) {
        objects_.erase(TextAt(item, {"metadata", "uid"}));
      } else {
        Store(objects_, item);
      }
      changed_.Signal();
      return true;
    };
    while (true) RETURN_IF_ERROR(api.Watch(collection_, version, kWatchDuration, apply));
  }

  const std::string collection_;
  const Wakeup& changed_;
  mutable std::mutex mutex_;
  ByUid objects_;
  bool listed_ = false;
  std::jthread thread_;
};

}  // namespace ualink::dra

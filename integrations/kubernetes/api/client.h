// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <nlohmann/json.hpp>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ualink::dra {

using Json = nlohmann::json;
using Clock = std::chrono::steady_clock;

// The value under these keys, one inside the other. Null if any is absent.
const Json& At(const Json& object, std::initializer_list<const char*> keys);
// The same for a string, which is then empty.
std::string TextAt(const Json& object, std::initializer_list<const char*> keys);
// The present, in the API's format for a Time or, with `micro`, a MicroTime.
std::string Timestamp(bool micro = false);

struct ApiServer {
  std::string url;
  // Has the files ca.crt, token and namespace, as Kubernetes mounts them in a pod.
  std::filesystem::path service_account;

  absl::StatusOr<std::string> ReadFile(const char* name) const;
};

// One connection to the Kubernetes API server, for one thread. A write that lost a race, to another
// version or another object of that name, gives ABORTED.
class ApiClient {
 public:
  // A stop ends any call within a second.
  explicit ApiClient(ApiServer server, std::stop_token stop = {},
                     std::chrono::seconds timeout = std::chrono::seconds(30));

  absl::StatusOr<Json> Get(const std::string& path);
  absl::StatusOr<Json> Create(const std::string& collection, const Json& object);
  // A JSON merge patch. With metadata.resourceVersion in it, only that version is changed.
  absl::StatusOr<Json> Patch(const std::string& path, const Json& patch);

  // `collection` has a query, if only "?". Gives the version from which to watch.
  absl::StatusOr<std::string> List(const std::string& collection,
                                   const std::function<void(const Json&)>& each);
  // Follows the changes after `version`, and advances it, for so long or until `each` gives false.
  absl::Status Watch(const std::string& collection, std::string& version,
                     std::chrono::seconds duration,
                     const std::function<bool(const Json& object, bool deleted)>& each);

 private:
  struct Request {
    const char* method;
    std::string path;
    const char* content_type = "application/json";
    std::string body;
    std::chrono::seconds extra_time{0};
    // If set, it takes each line of a successful answer as that arrives, until it gives false.
    std::function<bool(std::string_view)> on_line;
  };

  absl::StatusOr<std::string> Send(const Request& request);
  absl::StatusOr<Json> Call(const Request& request);

  ApiServer server_;
  std::stop_token stop_;
  std::chrono::seconds timeout_;
  std::shared_ptr<void> curl_;
};

}  // namespace ualink::dra

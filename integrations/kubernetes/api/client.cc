// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/api/client.h"

#include <curl/curl.h>

#include <fstream>

#include "absl/time/clock.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace ualink::dra {
namespace {

// The API server stores objects of up to 1.5 MiB.
constexpr int kPageSize = 128;
constexpr size_t kMaxAnswerBytes = 256 << 20;

struct Transfer {
  CURL* curl;
  const std::function<bool(std::string_view)>& on_line;
  std::string received;
  bool ended_by_caller = false;

  long HttpStatus() const {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
  }
};

size_t Receive(char* data, size_t, size_t size, void* argument) {
  Transfer& transfer = *static_cast<Transfer*>(argument);
  if (transfer.received.size() + size > kMaxAnswerBytes) return 0;
  transfer.received.append(data, size);
  if (!transfer.on_line || transfer.HttpStatus() != 200) return size;
  for (size_t end; (end = transfer.received.find('\n')) != std::string::npos;) {
    transfer.ended_by_caller = !transfer.on_line(std::string_view(transfer.received.data(), end));
    if (transfer.ended_by_caller) return 0;
    transfer.received.erase(0, end + 1);
  }
  return size;
}

int IsStopped(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<std::stop_token*>(stop)->stop_requested();
}

Json ParseJson(std::string_view text) { return Json::parse(text, nullptr, false); }

std::string Serialize(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

absl::StatusCode CodeOf(long http_status) {
  if (http_status == 404) return absl::StatusCode::kNotFound;
  return http_status == 409 ? absl::StatusCode::kAborted : absl::StatusCode::kUnavailable;
}

}  // namespace

const Json& At(const Json& object, std::initializer_list<const char*> keys) {
  static const Json absent;
  const Json* value = &object;
  for (const char* key : keys) {
    const auto found = value->find(key);
    if (found == value->end()) return absent;
    value = &*found;
  }
  return *value;
}

std::string TextAt(const Json& object, std::initializer_list<const char*> keys) {
  const Json& value = At(object, keys);
  return value.is_string() ? value.get<std::string>() : "";
}

std::string Timestamp(bool micro) {
  return absl::FormatTime(micro ? "%Y-%m-%dT%H:%M:%E6SZ" : "%Y-%m-%dT%H:%M:%SZ", absl::Now(),
                          absl::UTCTimeZone());
}

absl::StatusOr<std::string> ApiServer::ReadFile(const char* name) const {
  std::string word;
  if (std::ifstream(service_account / name) >> word) return word;
  return absl::FailedPreconditionError(
      fmt::format("{}: cannot be read; run in a pod that has a service account, or give "
                  "--service-account",
                  (service_account / name).string()));
}

ApiClient::ApiClient(ApiServer server, std::stop_token stop, std::chrono::seconds timeout)
    : server_(std::move(server)),
      stop_(std::move(stop)),
      timeout_(timeout),
      curl_(curl_easy_init(), curl_easy_cleanup) {}

absl::StatusOr<std::string> ApiClient::Send(const Request& request) {
  // The kubelet replaces the token before it expires.
  ASSIGN_OR_RETURN(const std::string token, server_.ReadFile("token"));
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, fmt::format("Content-Type: {}", request.content_type).c_str()),
      curl_slist_free_all);

  CURL* curl = curl_.get();
  Transfer transfer{curl, request.on_line};
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, (server_.url + request.path).c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
  // With HTTP/2, a request that timed out would leave its dead connection to the next.
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_CAINFO, (server_.service_account / "ca.crt").c_str());
  curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("ualdra/{}", Version()).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
  if (!request.body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, long{(timeout_ + request.extra_time).count()});
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, IsStopped);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop_);

  const CURLcode result = curl_easy_perform(curl);
  if (result != CURLE_OK && !transfer.ended_by_caller) {
    return absl::UnavailableError(fmt::format("no answer from the API server at {}: {}",
                                              server_.url, curl_easy_strerror(result)));
  }
  const long status = transfer.HttpStatus();
  if (status / 100 == 2) return std::move(transfer.received);
  return absl::Status(CodeOf(status),
                      fmt::format("the API server answers {} {} with {}: {}", request.method,
                                  request.path.substr(0, request.path.find('?')), status,
                                  TextAt(ParseJson(transfer.received), {"message"})));
}

absl::StatusOr<Json> ApiClient::Call(const Request& request) {
  ASSIGN_OR_RETURN(const std::string text, Send(request));
  Json answer = ParseJson(text);
  if (answer.is_object()) return answer;
  return absl::UnavailableError(
      fmt::format("{} does not answer in JSON; check that it is an API server", server_.url));
}

absl::StatusOr<Json> ApiClient::Get(const std::string& path) { return Call({"GET", path}); }

absl::StatusOr<Json> ApiClient::Create(const std::string& collection, const Json& object) {
  return Call({.method = "POST", .path = collection, .body = Serialize(object)});
}

absl::StatusOr<Json> ApiClient::Patch(const std::string& path, const Json& patch) {
  return Call({"PATCH", path, "application/merge-patch+json", Serialize(patch)});
}

absl::StatusOr<std::string> ApiClient::List(const std::string& collection,
                                            const std::function<void(const Json&)>& each) {
  for (std::string next;;) {
    ASSIGN_OR_RETURN(const Json page,
                     Get(fmt::format("{}&limit={}&continue={}", collection, kPageSize, next)));
    for (const Json& item : At(page, {"items"})) each(item);
    next = TextAt(page, {"metadata", "continue"});
    if (next.empty()) return TextAt(page, {"metadata", "resourceVersion"});
  }
}

absl::Status ApiClient::Watch(const std::string& collection, std::string& version,
                              std::chrono::seconds duration,
                              const std::function<bool(const Json&, bool)>& each) {
  absl::Status failure;
  const auto on_line = [&](std::string_view line) {
    const Json event = ParseJson(line);
    const Json& object = At(event, {"object"});
    const std::string type = TextAt(event, {"type"});
    if (type.empty() || type == "ERROR") {
      failure = absl::UnavailableError(
          fmt::format("the watch of {} is lost: {}", collection, TextAt(object, {"message"})));
      return false;
    }
    version = TextAt(object, {"metadata", "resourceVersion"});
    return type == "BOOKMARK" || each(object, type == "DELETED");
  };
  const std::string path =
      fmt::format("{}&watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                  collection, version, duration.count());
  RETURN_IF_ERROR(
      Send({.method = "GET", .path = path, .extra_time = duration, .on_line = on_line}).status());
  return failure;
}

}  // namespace ualink::dra

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <google/protobuf/repeated_field.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/text.h"
#include "common/domain/api_limits.h"
#include "common/domain/refusal.h"

namespace ualink {

// Padded, so that numbers sort as text does.
inline std::string PageKey(uint32_t major, uint32_t minor = 0) {
  return fmt::format("{:04}.{:03}", major, minor);
}

// An unset filter matches everything.
template <typename Value>
bool Matches(const Value& filter, const Value& value) {
  return filter == Value() || filter == value;
}

// Fills one page of a list. Items come in the order of their keys, and a token is the list's name
// with the last key given out, so it keeps its meaning whatever is added or removed.
template <typename Response, typename Item>
class Pager {
 public:
  // `items` is the response's accessor of its list.
  template <typename Request>
  Pager(const char* list, const Request& request,
        google::protobuf::RepeatedPtrField<Item>* (Response::*items)())
      : items_(items),
        prefix_(std::string(list) + ":"),
        token_(request.page_token()),
        remaining_(request.page_size() == 0 ? kDefaultItems
                                            : std::min(request.page_size(), kMaxPageSize)) {}

  // Whether this page has no place for the key: it was given out before, or the page has ended.
  bool Skips(const std::string& key) const {
    return !response_.next_page_token().empty() || prefix_ + key <= token_;
  }

  void Add(const std::string& key, Item item) {
    if (Skips(key)) return;
    if (remaining_ == 0 || bytes_ > kMaxBytes)
      return response_.set_next_page_token(prefix_ + last_key_);
    --remaining_;
    bytes_ += item.ByteSizeLong();
    last_key_ = key;
    *(response_.*items_)()->Add() = std::move(item);
  }

  absl::StatusOr<Response> Finish() {
    if (token_.empty() || token_.starts_with(prefix_)) return std::move(response_);
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("page token {} is not from this list; start again without one",
                              Quoted(token_)));
  }

 private:
  static constexpr uint32_t kDefaultItems = 1000;
  // Below the 4 MiB that a gRPC client accepts unless told otherwise.
  static constexpr size_t kMaxBytes = 3 << 20;

  google::protobuf::RepeatedPtrField<Item>* (Response::* const items_)();
  const std::string prefix_;
  const std::string token_;
  uint32_t remaining_;
  size_t bytes_ = 0;
  std::string last_key_;
  Response response_;
};

}  // namespace ualink

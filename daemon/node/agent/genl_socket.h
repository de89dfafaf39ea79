// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <netlink/attr.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/netlink.h"

namespace ualink {

// The attributes of a message or a nest.
class Attributes {
 public:
  Attributes(nlattr* first, int size) : first_(first), size_(size) {}
  explicit Attributes(nlattr* nest)
      : Attributes(nest ? static_cast<nlattr*>(nla_data(nest)) : nullptr,
                   nest ? nla_len(nest) : 0) {}

  nlattr* Find(int type) const { return nla_find(first_, size_, type); }
  std::string_view Bytes(int type) const;
  std::string String(int type) const;
  // All of them, for a copy that outlasts the message.
  std::string_view raw() const {
    return {reinterpret_cast<const char*>(first_), static_cast<size_t>(size_)};
  }

  // Zero if absent.
  template <typename Number>
  Number Get(int type) const {
    Number value = 0;
    nla_memcpy(&value, Find(type), sizeof value);
    return value;
  }

  void ForEach(int type, const std::function<void(const Attributes&)>& visit_nest) const;

 private:
  nlattr* first_;
  int size_;
};

// For a request that may have had a secret, once it is sent.
void WipeRequest(const NlMessage& request);

// A socket to one generic netlink family, in the network namespace of the thread that opened it.
class GenlSocket {
 public:
  using Visitor = std::function<void(uint8_t command, const Attributes&)>;

  static absl::StatusOr<GenlSocket> Open(const char* family, uint8_t version);

  NlMessage NewRequest(uint8_t command, size_t capacity, int flags = 0) const;
  // Visits each reply. An error has the kernel's own sentence; a torn dump is kAborted.
  absl::Status Call(const NlMessage& request, const Visitor& visit = nullptr);

  // After this the socket is for Receive alone.
  absl::Status Subscribe(const char* group);
  absl::Status Receive(const Visitor& visit);
  int fd() const { return nl_socket_get_fd(socket_.get()); }

 private:
  GenlSocket() = default;
  absl::Status ReceiveUntil(bool acknowledged, const Visitor& visit);

  NlSocket socket_;
  const char* family_name_ = nullptr;
  int family_ = 0;
  uint8_t version_ = 0;
};

}  // namespace ualink

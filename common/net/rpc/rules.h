// SPDX-License-Identifier: Apache-2.0
#pragma once

// Who may call what, and how much. Documentation/operate/access.md and reference/limits.md have the
// same tables.

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>

#include "common/net/tls/identity.h"

namespace ualink::rpc {

using tls::Role;

class Roles {
 public:
  constexpr Roles(std::initializer_list<Role> roles = {}) {
    for (const Role role : roles) bits_ |= 1U << static_cast<int>(role);
  }
  bool Has(Role role) const { return (bits_ >> static_cast<int>(role) & 1) != 0; }
  void Add(Roles others) { bits_ |= others.bits_; }
  bool operator==(const Roles&) const = default;

 private:
  unsigned bits_ = 0;
};

// The Authorizer narrows this to the roles that may call something else on the listener.
inline constexpr Roles kAnyCaller = {Role::kAdmin, Role::kViewer, Role::kTenant, Role::kNode,
                                     Role::kManager};

enum class CallKind {
  kRead,
  kWait,  // It lasts until something happens, or its caller goes.
  kChange,
};

struct Rule {
  std::string_view service;
  std::string_view method;
  Roles roles;
  CallKind kind = CallKind::kRead;
};

// An RPC that is not here is denied to all.
std::span<const Rule> AllRules();

// For one identity on one listener.
struct Limits {
  size_t message_bytes;
  int connections;
  int calls;  // in progress, with the waits
  int waits;
  int calls_per_second;
  // HTTP/2 frames, messages and each 4 KiB, over TLS.
  int frames_per_second;
};

const Limits& LimitsOf(Role role);

inline constexpr size_t kLargestMessageBytes = 65 << 20;
// In a node's streams. Each kPacedBytes of a message count as one more.
inline constexpr int kNodeMessagesPerSecond = 500;
inline constexpr size_t kPacedBytes = 16 << 10;

}  // namespace ualink::rpc

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/ualctl/objects.h"
#include "cli/ualctl/printer.h"
#include "daemon/common/address.h"

namespace ualink::ctl {

// What the user typed for a field of a request.
struct Argument {
  const Parameter* parameter;
  std::string text;
};

struct StatusCommand {
  bool wait = false;
  uint32_t expect_accelerators = 0;
  uint32_t expect_links = 0;
};

struct ListCommand {
  const ObjectKind* kind;
  std::vector<Argument> filters;
};

struct ShowCommand {
  const ObjectKind* kind;
  std::vector<Argument> key;
};

struct ChangeOptions {
  std::string request_id;  // empty if the user gave none
  bool dry_run = false;
  bool no_wait = false;
};

struct CreateVpodCommand {
  ChangeOptions options;
  std::string name;
  std::vector<uint32_t> accelerators;
  uint32_t size = 0;
  std::map<std::string, std::string> labels;
};

struct DeleteVpodCommand {
  ChangeOptions options;
  std::string name;
  std::string etag;
  bool force = false;
};

using Command =
    std::variant<StatusCommand, ListCommand, ShowCommand, CreateVpodCommand, DeleteVpodCommand>;

struct Invocation {
  std::string help;  // from --help or --version: print it, and do nothing else
  Address server;
  absl::Duration timeout;
  Format format = Format::kTable;
  Command command;
};

// `words` lacks the program's name. Every error is an InvalidArgumentError.
absl::StatusOr<Invocation> ParseCommandLine(const std::vector<std::string>& words);

}  // namespace ualink::ctl

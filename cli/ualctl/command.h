// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/client.h"
#include "cli/ualctl/printer.h"
#include "common/base/text.h"

// How a family of commands declares itself. Parsing, help, completion and the manual page all come
// from these declarations.
namespace ualink::ctl {

enum class Exit { kDone = 0, kFailed = 1, kUsage = 2, kTimedOut = 3 };

// An error is printed as one line. InvalidArgument exits with kUsage, DeadlineExceeded with
// kTimedOut, and any other with kFailed. An Exit is used as it is, and nothing more is printed.
using Result = absl::StatusOr<Exit>;

// What shell completion offers as a value.
enum class Offer { kNothing, kFiles, kContexts, kVpods, kNodes, kSwitches, kTrays, kTenants };

// One option or positional argument of a command.
struct Option {
  // "--size" or "-f,--file". A name without a dash, such as "NAME", is a positional argument.
  std::string name;
  // What help calls its value, such as "N". Empty for a flag, and for a positional argument.
  std::string value;
  std::string help;
  bool repeated = false;
  bool optional = false;  // of a positional argument; options always are
  // If there are any, the value must be one of them. It is given to the command in lower case.
  std::vector<std::string> choices;
  Offer offer = Offer::kNothing;
};

// What the user typed, by an option's last name: "--file" for "-f,--file". No value is empty.
class Arguments {
 public:
  bool Given(const std::string& name) const { return !Texts(name).empty(); }
  // "" if it was not given.
  std::string Text(const std::string& name) const;
  const std::vector<std::string>& Texts(const std::string& name) const;
  absl::StatusOr<uint32_t> Number(const std::string& name, uint32_t fallback,
                                  uint32_t lowest = 0) const;
  // What `parse` makes of all the values of an option, with commas between.
  template <typename T>
  absl::StatusOr<T> Parsed(const std::string& name,
                           absl::StatusOr<T> (*parse)(std::string_view)) const {
    if (!Given(name)) return T();
    const std::string text = fmt::to_string(fmt::join(Texts(name), ","));
    absl::StatusOr<T> value = parse(text);
    if (!value.ok()) return BadArgument(name, text, ToStd(value.status().message()));
    return value;
  }

  void Add(const std::string& name, std::string text) { texts_[name].push_back(std::move(text)); }

 private:
  std::map<std::string, std::vector<std::string>> texts_;
};

// What a running command works with.
struct Context {
  const Arguments& arguments;
  // It dials at its first call, so a command that makes none needs no manager.
  Client& client;
  // The client's own, or with --all-contexts every rack.
  std::span<const Target> racks;
  bool timeout_given;
  // "table", "json", or one of Command::formats, for which `printer` makes tables.
  std::string format;
  Printer& printer;
  std::ostream& out;
  Terminal terminal;

  // Runs another command, such as {"link", "list", "-o", "json"}, against the same manager and
  // within what is left of the timeout, and writes its results to `into`.
  Result RunOther(std::vector<std::string> words, std::ostream& into) const;
};

// One command or object: its help, its options and its handler.
struct Command {
  using Run = std::function<Result(Context&)>;

  // "status", or "vpod create".
  std::string words;
  // One line, of at most 52 characters.
  std::string help;
  std::vector<Option> options;
  // Without "ualctl". An object that gives none shows the first of each of its verbs.
  std::vector<std::string> examples;
  // Unset for an object, such as "vpod", which only holds verbs. One family declares each object,
  // and any may add verbs to it.
  Run run;
  // What -o takes besides table and json.
  std::vector<std::string> formats;
  absl::Duration default_timeout = absl::Seconds(30);
  std::vector<std::string> aliases;
  // What runs with --all-contexts. Unset if the command is for one rack only.
  Run run_on_all;
};

// Registers a file's commands at start-up: `const Family vpod_family(VpodCommands);`.
class Family {
 public:
  using Declare = std::vector<Command> (*)();
  explicit Family(Declare declare);
};

// In order of their words.
const std::vector<Command>& AllCommands();

}  // namespace ualink::ctl

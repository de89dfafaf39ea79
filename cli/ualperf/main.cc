// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <map>
#include <ualink/ualink.hpp>

#include "cli/ualperf/commands.h"
#include "cli/ualperf/number.h"
#include "cli/ualperf/signals.h"
#include "common/base/flags.h"
#include "common/base/version.h"

namespace ualink::perf {
namespace {

constexpr uint32_t kMaxQueues = 64;
constexpr double kLongestRun = 365 * 24 * 3600;

std::string CheckAccelerator(const std::string& text) {
  if (text.starts_with('/') || ParseNumber<uint32_t>(text).value_or(~0U) <= UALINK_ID_MASK)
    return "";
  return Quoted(text) + " is no accelerator; give an ID from 0 to 1023, or a path /dev/ualinkN";
}

// Takes NAME, NAME@HOST or NAME@HOST:PORT, and leaves NAME unchecked. An IPv6 address needs
// brackets before a port.
Place ParsePlace(const char* flag, const std::string& text) {
  const size_t at = text.starts_with('/') ? std::string::npos : text.find('@');
  if (at == std::string::npos) return {text};
  Place place = {text.substr(0, at), text.substr(at + 1)};
  std::string& host = place.host;
  const size_t colon = host.rfind(':');
  if (colon != std::string::npos && (host.find(':') == colon || host[colon - 1] == ']')) {
    place.port = ParseNumber<uint16_t>(host.substr(colon + 1)).value_or(0);
    host.resize(colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!host.empty() && place.port != 0) return place;
  throw CLI::ValidationError(flag,
                             Quoted(text) + " names no machine; write ID@HOST or ID@HOST:PORT");
}

// Not ParseIdList: its Status would make every start of ualperf load two dozen more libraries.
std::vector<Place> ParseRanks(const std::vector<std::string>& items) {
  std::map<uint32_t, Place> by_id;
  for (const std::string& item : items) {
    Place place = ParsePlace("--accels", CLI::detail::trim_copy(item));
    const std::string range = place.accelerator;
    const size_t dash = range.find('-');
    auto first = ParseNumber<uint32_t>(CLI::detail::trim_copy(range.substr(0, dash)));
    auto last = ParseNumber<uint32_t>(CLI::detail::trim_copy(range.substr(dash + 1)));
    if (!first || !last || *first > *last || *last > UALINK_ID_MASK) {
      throw CLI::ValidationError("--accels", Quoted(item) + " is no ID or rising range in 0-1023");
    }
    for (uint32_t id = *first; id <= *last; ++id) {
      place.accelerator = std::to_string(id);
      if (by_id.try_emplace(id, place).first->second == place) continue;
      throw CLI::ValidationError("--accels", fmt::format("{} is on two machines; name one", id));
    }
  }
  std::vector<Place> ranks;
  for (const auto& [id, place] : by_id) ranks.push_back(place);
  if (ranks.size() < 2) throw CLI::ValidationError("--accels", "name at least two");
  if (std::ranges::all_of(ranks, &Place::remote)) {
    throw CLI::ValidationError("--accels", "name at least one of this machine, without @HOST");
  }
  return ranks;
}

// CLI::Range lets "nan" through, and reads "-1" and "010" as C does.
template <typename Number>
CLI::Validator Between(Number least, Number most) {
  auto check = [=](std::string& text) -> std::string {
    std::optional<Number> number = ParseNumber<Number>(text);
    if (!number || !(*number >= least && *number <= most)) {
      return fmt::format("{} is not a number from {} to {}", Quoted(text), least, most);
    }
    text = fmt::to_string(*number);
    return "";
  };
  return CLI::Validator(check, "");
}

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1)->fallthrough()->set_version_flag("--version", Version());
    app_.add_option("-o,--output", output_, "How to print the report")
        ->transform(CLI::IsMember({"table", "json"}, CLI::ignore_case));
    AddVerify();
    AddRates();
    AddAllReduce();
    AddServe();
    AddExport();
    AddAccess();
    app_.footer(
        "Examples:\n"
        "  ualperf verify --from 0 --to 4 --seconds 5\n"
        "  ualperf bw --from 0 --to 4 --op load --size 64K\n"
        "  ualperf serve\n"
        "  ualperf lat --from 0 --to 4@node1\n"
        "  ualperf allreduce --accels 0-3,4-7@node1\n"
        "  ualperf export --on 4 --size 1M\n"
        "  ualperf verify --from 0 --handle HANDLE");
  }

  int Run(int argc, char** argv) {
    if (auto exit_status = ParseFlags(app_, argc, argv)) return *exit_status;
    options_.json = output_ == "json";
    try {
      commands_.at(app_.get_subcommands().front())(options_);
      return 0;
    } catch (const std::exception& failure) {
      fmt::print(stderr, "ualperf: {}\n", Printable(failure.what()));
      return 1;
    }
  }

 private:
  using Command = void (*)(const Options&);

  CLI::App* Add(const char* name, Command command, const char* help) {
    CLI::App* app = app_.add_subcommand(name, help);
    commands_[app] = command;
    return app;
  }

  static void AddAccelerator(CLI::App* app, const char* flag, std::string& name, const char* help) {
    app->add_option(flag, name, help)->required()->type_name("ID")->check(CheckAccelerator);
  }

  void AddDuration(CLI::App* app) {
    app->add_option("--seconds", options_.seconds, "How long; SIGINT or SIGTERM ends it early")
        ->transform(Between(0.001, kLongestRun))
        ->capture_default_str();
    app->add_option("--ready", options_.ready_path, "Write the handle here once traffic runs")
        ->type_name("FILE");
  }

  CLI::App* AddTimed(const char* name, Command command, const char* help) {
    CLI::App* app = Add(name, command, help);
    AddAccelerator(app, "--from", options_.from, "The accelerator that submits");
    auto set = [this](const std::string& text) {
      options_.to = ParsePlace("--to", text);
      const std::string mistake = CheckAccelerator(options_.to.accelerator);
      if (!mistake.empty()) throw CLI::ValidationError("--to", mistake);
    };
    CLI::Option* to =
        app->add_option_function<std::string>("--to", set,
                                              "The accelerator whose memory it accesses; with "
                                              "@HOST[:PORT], on a machine that runs ualperf serve")
            ->type_name("ID[@HOST]");
    AddHandle(app, "In place of --to: from ualperf export, on any machine")->excludes(to);
    app->callback([this] { CheckAccess(); });
    AddDuration(app);
    return app;
  }

  void AddSize(CLI::App* app, const char* flag, const char* help) {
    app->add_option(flag, options_.size, help)
        ->transform(Between<uint64_t>(1, kLargestSize))
        ->transform(CLI::AsSizeValue(false).description(""))
        ->type_name("BYTES");
  }

  void AddOperation(CLI::App* app, const std::vector<std::string>& names) {
    auto set = [this](const std::string& name) {
      options_.operation = name == "store"  ? Operation::kStore
                           : name == "load" ? Operation::kLoad
                                            : Operation::kAdd;
    };
    app->preparse_callback([=](size_t) { set(names.front()); });
    app->add_option_function<std::string>("--op", set, "Default: " + names.front())
        ->transform(CLI::IsMember(names, CLI::ignore_case));
  }

  // What no one option can tell, of a command that accesses a window.
  void CheckAccess() const {
    if (options_.to.accelerator.empty() && !options_.handle) {
      throw CLI::RequiredError("--to or --handle");
    }
    const uint64_t size = options_.size.value_or(8);
    if (options_.operation != Operation::kAdd || size == 4 || size == 8) return;
    throw CLI::ValidationError(fmt::format("an add takes 4 or 8 bytes, not {}", size));
  }

  CLI::Option* AddHandle(CLI::App* app, const char* help) {
    auto set = [this](const std::string& text) {
      std::optional<Handle> handle = ParseHandle(text);
      if (!handle) {
        throw CLI::ValidationError("--handle", Quoted(text) + " is not 32 hexadecimal digits");
      }
      options_.handle = *handle;
    };
    return app->add_option_function<std::string>("--handle", set, help);
  }

  void AddVerify() {
    CLI::App* app = AddTimed("verify", Verify, "Run checked stores, loads and atomics");
    app->add_option("--seed", options_.seed, "Of the random operations")
        ->transform(Between<uint64_t>(0, UINT64_MAX))
        ->capture_default_str();
  }

  void AddRates() {
    CLI::App* bandwidth = AddTimed("bw", Bandwidth, "Measure the rate of stores or loads");
    AddOperation(bandwidth, {"store", "load"});
    AddSize(bandwidth, "--size", "Of each operation; default: 64K");

    CLI::App* latency = AddTimed("lat", Latency, "Measure the round trip of one operation");
    AddOperation(latency, {"load", "store", "add"});
    AddSize(latency, "--size", "Of each operation; default: 8");

    CLI::App* atomic = AddTimed("atomic", AtomicRate, "Measure the rate of fetch-and-adds");
    atomic->preparse_callback([this](size_t) { options_.operation = Operation::kAdd; });
    AddSize(atomic, "--size", "Of the word: 4, or 8 by default");
    const CLI::Validator entries = Between<uint32_t>(1, UALINK_MAX_ENTRIES);
    atomic->add_option("--words", options_.words, "Words that the adds go to in turn")
        ->transform(entries)
        ->capture_default_str();

    for (CLI::App* app : {bandwidth, atomic}) {
      app->add_option("--depth", options_.depth, "Operations in flight")
          ->transform(entries)
          ->capture_default_str();
      app->add_option("--batch", options_.batch, "Operations in one system call; at most --depth")
          ->transform(entries)
          ->capture_default_str();
      app->add_option("--queues", options_.queues, "Threads, each with a queue of that depth")
          ->transform(Between<uint32_t>(1, kMaxQueues))
          ->capture_default_str();
    }
  }

  void AddAllReduce() {
    CLI::App* app = Add("allreduce", AllReduce, "Measure and check an all-reduce of floats");
    auto set = [this](const std::vector<std::string>& items) {
      options_.ranks = ParseRanks(items);
    };
    app->add_option_function<std::vector<std::string>>(
           "--accels", set, "The ranks, such as 0-3,8; or 0-3,4-7@HOST with another machine's")
        ->delimiter(',')
        ->type_name("LIST")
        ->required();
    AddSize(app, "--size", "Of each rank's vector; default: 1M");
    auto set_reducer = [this](const std::string& name) {
      options_.reducer = name == "switch"  ? UALINK_REDUCER_SWITCH
                         : name == "hosts" ? UALINK_REDUCER_HOSTS
                                           : UALINK_REDUCER_AUTO;
    };
    app->add_option_function<std::string>(
           "--reduce", set_reducer, "Who sums; default: auto, the switches where that saves bytes")
        ->transform(CLI::IsMember({"auto", "switch", "hosts"}, CLI::ignore_case));
    AddDuration(app);
    app->callback([this] {
      if (options_.size.value_or(0) % sizeof(float) == 0) return;
      throw CLI::ValidationError("--size", "give a multiple of 4, the size of a float");
    });
  }

  void AddServe() {
    CLI::App* app = Add("serve", Serve, "Be the far end for ualperf on other machines of a vPod");
    app->add_option("--bind", options_.bind, "Listen only here; default: on every address")
        ->type_name("ADDRESS");
    app->add_option("--port", options_.port, "Of TCP; 0 for any that is free")
        ->transform(Between<uint16_t>(0, UINT16_MAX))
        ->capture_default_str();
  }

  void AddExport() {
    CLI::App* app =
        Add("export", Export, "Print a zeroed window's handle; at each signal, whether it changed");
    AddAccelerator(app, "--on", options_.to.accelerator, "The accelerator that exports");
    AddSize(app, "--size", "Of the window; default: 4K");
    auto set = [this](const std::vector<std::string>& names) {
      options_.rights = 0;
      for (const std::string& name : names) {
        options_.rights |= name == "read"    ? UALINK_RIGHT_READ
                           : name == "write" ? UALINK_RIGHT_WRITE
                                             : UALINK_RIGHT_ATOMIC;
      }
    };
    app->add_option_function<std::vector<std::string>>("--rights", set, "Default: all three")
        ->delimiter(',')
        ->transform(CLI::IsMember({"read", "write", "atomic"}, CLI::ignore_case));
  }

  void AddAccess() {
    CLI::App* app = Add("access", Access, "Import a handle; store 0xff bytes, load, or add 1");
    AddAccelerator(app, "--from", options_.from, "The accelerator that imports");
    AddHandle(app, "From ualperf export")->required();
    AddOperation(app, {"store", "load", "add"});
    app->add_option("--offset", options_.offset, "In the window")
        ->transform(Between<uint64_t>(0, UINT64_MAX));
    AddSize(app, "--length", "Default: 8");
    app->callback([this] { CheckAccess(); });
    app->add_option("--timeout", options_.import_seconds, "Seconds to wait for the import")
        ->transform(Between(0.001, kLongestRun));
    app->add_flag("--wait", options_.wait, "After the import, wait for SIGUSR1");
  }

  CLI::App app_{"Verifies and measures traffic between UALink accelerators.", "ualperf"};
  std::map<const CLI::App*, Command> commands_;
  std::string output_;
  Options options_;
};

}  // namespace
}  // namespace ualink::perf

int main(int argc, char** argv) {
  ualink::perf::CatchSignals();
  return ualink::perf::CommandLine().Run(argc, argv);
}

// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <sys/file.h>

#include <csignal>

#include "daemon/common/flags.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/unique_fd.h"
#include "lab/uallab/bring_up.h"
#include "lab/uallab/faults.h"
#include "lab/uallab/host.h"

namespace ualink::lab {
namespace {

constexpr char kExamples[] = R"(Examples:
  uallab fail tray tray1
  uallab fail link 4/0 --silent
  uallab impair all --loss 5 --duplicate 1 --reorder 10 --corrupt 1
  uallab restore all
  uallab kill manager; uallab start manager)";

struct Impairment {
  double loss = 0;
  double duplicate = 0;
  double reorder = 0;
  double corrupt = 0;
  double delay_ms = 0;
  double rate_mbit = 0;
  int queue = 1000;
  std::string direction = "both";

  std::string Netem() const {
    // netem reorders by letting frames pass delayed ones.
    double delay = reorder > 0 && delay_ms == 0 ? 1 : delay_ms;
    std::string words = fmt::format("limit {} delay {:f}ms", queue, delay);
    for (auto [name, percent] : {std::pair{"loss", loss},
                                 {"duplicate", duplicate},
                                 {"reorder", reorder},
                                 {"corrupt", corrupt}}) {
      if (percent > 0) words += fmt::format(" {} {:f}%", name, percent);
    }
    return rate_mbit > 0 ? words + fmt::format(" rate {:f}mbit", rate_mbit) : words;
  }
};

struct Arguments {
  std::string rack_path;
  std::string kind;
  std::string name;
  bool silent = false;
  Impairment impairment;
  std::vector<std::string> daemons;
  int mtu = 0;
};

absl::Status ChangeFaults(const std::string& verb, const Arguments& arguments) {
  ASSIGN_OR_RETURN(Rack rack, LoadRunningRack());
  ASSIGN_OR_RETURN(std::vector<Part> parts, FindParts(rack, arguments.kind, arguments.name));
  UniqueFd lock(open(kLabDirectory, O_RDONLY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);
  Faults faults = LoadFaults();
  if (verb == "restore" && arguments.kind == "all") faults.clear();
  for (const Part& part : parts) {
    Fault& fault = faults[part];
    if (verb == "restore") {
      faults.erase(part);
    } else if (verb == "impair") {
      const Impairment& impairment = arguments.impairment;
      if (impairment.direction != "to-node") fault.to_switch = impairment.Netem();
      if (impairment.direction != "to-switch") fault.to_node = impairment.Netem();
    } else if (arguments.silent) {
      fault.to_switch = fault.to_node = kDropEverything;
    } else {
      fault.down = true;
    }
  }
  return ApplyFaults(rack, faults);
}

absl::Status ControlDaemons(const std::string& verb, const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(Rack rack, LoadRunningRack());
  Faults faults = LoadFaults();
  std::vector<Daemon> daemons;
  for (const std::string& name : names) {
    bool known = name == "all" || name == "manager";
    if (known) daemons.push_back(Manager());
    for (const Host& host : Host::All(rack)) {
      known |= name == host.name();
      if ((name == "all" || name == host.name()) && !faults[host.name()].down) {
        daemons.push_back(host.agent());
      }
    }
    if (!known) {
      return absl::NotFoundError(fmt::format(
          "no daemon runs on {}; name manager, a node, a switch, or all", Quoted(name)));
    }
  }
  for (const Daemon& daemon : daemons) {
    RETURN_IF_ERROR(verb == "start" ? daemon.Start()
                                    : daemon.Stop(verb == "kill" ? SIGKILL : SIGTERM));
  }
  return absl::OkStatus();
}

absl::Status Run(const std::string& verb, const Arguments& arguments) {
  if (verb == "check") return LoadLabRack(arguments.rack_path).status();
  if (verb == "up") return BringUp(arguments.rack_path);
  if (verb == "mtu") {
    ASSIGN_OR_RETURN(Rack rack, LoadRunningRack());
    return SetMtu(rack, arguments.mtu);
  }
  return arguments.daemons.empty() ? ChangeFaults(verb, arguments)
                                   : ControlDaemons(verb, arguments.daemons);
}

void AddImpairmentOptions(CLI::App& command, Impairment& impairment) {
  auto add = [&](const char* flag, double& value, double most, const char* help) {
    command.add_option(flag, value, help)->check(CLI::Range(0.0, most));
  };
  add("--loss", impairment.loss, 100, "Percent of frames dropped");
  add("--duplicate", impairment.duplicate, 100, "Percent of frames sent twice");
  add("--reorder", impairment.reorder, 100, "Percent of frames that pass others");
  add("--corrupt", impairment.corrupt, 100, "Percent of frames with a bit flipped");
  add("--delay", impairment.delay_ms, 60'000, "Milliseconds added to each frame");
  add("--rate", impairment.rate_mbit, 1e6, "Megabits a second");
  command.add_option("--queue", impairment.queue, "Frames that may wait")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  command.add_option("--direction", impairment.direction)
      ->check(CLI::IsMember({"both", "to-switch", "to-node"}))
      ->capture_default_str();
}

void AddCommands(CLI::App& app, Arguments& arguments) {
  auto on_part = [&](const char* verb, const char* help) {
    CLI::App* command = app.add_subcommand(verb, help);
    command->add_option("kind", arguments.kind)
        ->required()
        ->transform(
            CLI::IsMember({"link", "station", "switch", "tray", "node", "all"}, CLI::ignore_case));
    command->add_option("name", arguments.name, "ACCEL/PORT, ACCEL/STATION, or the part's name");
    return command;
  };
  on_part("fail", "Cut a link or station, or the power of a switch, tray or node")
      ->add_flag("--silent", arguments.silent, "Keep carrier and power, and drop every frame");
  AddImpairmentOptions(*on_part("impair", "Make a part's links bad"), arguments.impairment);
  on_part("restore", "Undo fail and impair");

  for (auto [verb, help] : {std::pair{"stop", "Stop daemons with SIGTERM"},
                            {"kill", "Stop daemons with SIGKILL"},
                            {"start", "Start daemons again"}}) {
    app.add_subcommand(verb, help)
        ->add_option("where", arguments.daemons, "manager, a node, a switch, or all")
        ->required();
  }
  app.add_subcommand("mtu", "Set the MTU of every link")
      ->add_option("bytes", arguments.mtu)
      ->required()
      ->check(CLI::Range(68, 65535));
  for (auto [verb, help] :
       {std::pair{"check", "Check a rack file"}, {"up", "Build a rack, as lab/run does"}}) {
    app.add_subcommand(verb, help)->add_option("file", arguments.rack_path)->required();
  }
}

}  // namespace
}  // namespace ualink::lab

int main(int argc, char** argv) {
  ualink::lab::Arguments arguments;
  CLI::App app("Breaks and mends the lab's rack, behind the manager's back.", "uallab");
  app.footer(ualink::lab::kExamples)->require_subcommand(1);
  ualink::lab::AddCommands(app, arguments);
  if (auto exit_status = ualink::ParseFlags(app, argc, argv)) return *exit_status;
  return ualink::ExitStatus(ualink::lab::Run(app.get_subcommands()[0]->get_name(), arguments));
}

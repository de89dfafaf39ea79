// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <thread>

#include "common/base/flags.h"
#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/unique_fd.h"
#include "lab/uallab/bring_up.h"
#include "lab/uallab/cables.h"
#include "lab/uallab/faults.h"
#include "lab/uallab/host.h"
#include "lab/uallab/launch.h"
#include "lab/uallab/spares.h"

namespace ualink::lab {
namespace {

constexpr char kExamples[] = R"(Examples:
  uallab fail tray tray1
  uallab fail link 4/0 --silent
  uallab impair all --loss 5 --duplicate 1 --reorder 10 --corrupt 1
  uallab swap 0/0 5/1
  uallab restore all
  uallab replace tray tray1 --stale
  uallab mpirun --accels 0-1,4-5 hpcc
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
  std::string other_name;
  bool silent = false;
  bool management = false;
  bool stale = false;
  int times = 4;
  double seconds = 1;
  Impairment impairment;
  std::vector<std::string> daemons;
  int mtu = 0;
};

absl::Status Flap(const Rack& rack, const std::vector<Part>& parts, const Arguments& arguments) {
  const Faults before = LoadFaults();
  Faults down = before;
  for (const Part& part : parts) down[part].down = true;
  for (int step = 0; step < 2 * arguments.times; ++step) {
    if (step > 0) std::this_thread::sleep_for(std::chrono::duration<double>(arguments.seconds));
    RETURN_IF_ERROR(ApplyFaults(rack, step % 2 == 0 ? down : before));
  }
  return absl::OkStatus();
}

absl::Status ChangeFaults(const Rack& rack, const std::string& verb, const Arguments& arguments) {
  ASSIGN_OR_RETURN(std::vector<Part> parts, FindParts(rack, arguments.kind, arguments.name));
  if (verb == "flap") return Flap(rack, parts, arguments);
  if (verb == "replace") return Replace(rack, parts, arguments.stale);
  if (arguments.management && (arguments.kind == "link" || arguments.kind == "station")) {
    return absl::InvalidArgumentError("--management: name a node, a switch or a tray");
  }
  Faults faults = LoadFaults();
  if (verb == "restore" && arguments.kind == "all") {
    RETURN_IF_ERROR(ApplyFaults(rack, {}));
    return UnswapCables(rack);
  }
  for (const Part& part : parts) {
    Fault& fault = faults[part];
    if (verb == "restore") {
      faults.erase(part);
    } else if (verb == "impair") {
      const Impairment& impairment = arguments.impairment;
      if (impairment.direction != "to-node") fault.to_switch = impairment.Netem();
      if (impairment.direction != "to-switch") fault.to_node = impairment.Netem();
    } else if (arguments.management) {
      fault.unmanaged = true;
    } else if (arguments.silent) {
      fault.to_switch = fault.to_node = kDropEverything;
    } else {
      fault.down = true;
    }
  }
  return ApplyFaults(rack, faults);
}

absl::Status ControlDaemons(const Rack& rack, const std::string& verb,
                            const std::vector<std::string>& names) {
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
    if (verb == "freeze" || verb == "thaw") {
      daemon.Freeze(verb == "freeze");
    } else {
      RETURN_IF_ERROR(verb == "start" ? daemon.Start()
                                      : daemon.Stop(verb == "kill" ? SIGKILL : SIGTERM));
    }
  }
  return absl::OkStatus();
}

absl::Status Run(const std::string& verb, const Arguments& arguments, const Launcher& launcher) {
  if (verb == "check") return LoadLabRack(arguments.rack_path).status();
  if (verb == "up") return BringUp(arguments.rack_path);
  ASSIGN_OR_RETURN(Rack rack, LoadRunningRack());
  if (launcher.WasChosen()) return launcher.Run(rack);
  if (!arguments.daemons.empty()) return ControlDaemons(rack, verb, arguments.daemons);
  UniqueFd lock(open(kLabDirectory, O_RDONLY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);
  if (verb == "mtu") return SetMtu(rack, arguments.mtu);
  if (verb == "swap") return SwapCables(rack, arguments.name, arguments.other_name);
  return ChangeFaults(rack, verb, arguments);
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

void AddFaultCommands(CLI::App& app, Arguments& arguments) {
  auto on_part = [&](const char* verb, const char* help,
                     std::vector<std::string> kinds = {"link", "station", "switch", "tray", "node",
                                                       "all"}) {
    CLI::App* command = app.add_subcommand(verb, help);
    command->add_option("kind", arguments.kind)
        ->required()
        ->transform(CLI::IsMember(std::move(kinds), CLI::ignore_case));
    command->add_option("name", arguments.name, "ACCEL/PORT, ACCEL/STATION, or the part's name");
    return command;
  };
  CLI::App* fail = on_part("fail", "Cut a link or station, or the power of a switch, tray or node");
  fail->add_flag("--silent", arguments.silent, "Keep carrier and power, and drop every frame");
  fail->add_flag("--management", arguments.management, "Cut only its management link")
      ->excludes("--silent");
  AddImpairmentOptions(*on_part("impair", "Make a part's links bad"), arguments.impairment);
  on_part("restore", "Undo fail and impair; all also undoes swap");
  CLI::App* flap = on_part("flap", "Take carrier away and give it back", {"link", "station"});
  flap->add_option("--times", arguments.times)->check(CLI::Range(1, 1000))->capture_default_str();
  flap->add_option("--seconds", arguments.seconds, "How long it stays down, and up")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  on_part("replace", "Put new hardware in its place", {"switch", "tray", "node"})
      ->add_flag("--stale", arguments.stale, "With the tables and the higher term of another rack");
  CLI::App* swap = app.add_subcommand("swap", "Exchange the switch ends of two cables");
  swap->add_option("link", arguments.name, "ACCEL/PORT")->required();
  swap->add_option("other", arguments.other_name, "ACCEL/PORT")->required();
}

void AddCommands(CLI::App& app, Arguments& arguments) {
  AddFaultCommands(app, arguments);
  for (auto [verb, help] : {std::pair{"stop", "Stop daemons with SIGTERM"},
                            {"kill", "Stop daemons with SIGKILL"},
                            {"start", "Start daemons again"},
                            {"freeze", "Make daemons hang, with SIGSTOP"},
                            {"thaw", "Let them go on"}}) {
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
  const ualink::lab::Launcher launcher(app);
  if (auto exit_status = ualink::ParseFlags(app, argc, argv)) return *exit_status;
  return ualink::ExitStatus(
      ualink::lab::Run(app.get_subcommands()[0]->get_name(), arguments, launcher));
}

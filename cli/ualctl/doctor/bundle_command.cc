// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/ualctl/command.h"
#include "cli/ualctl/doctor/bundle.h"
#include "cli/ualctl/doctor/interruption.h"
#include "cli/ualctl/doctor/local.h"
#include "cli/ualctl/files.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileBytes = 16 << 20;
constexpr char kJournalLines[] = "--lines=50000";

// A file of state/, and the command that prints it. The largest come last, in case time runs out.
constexpr std::pair<const char*, const char*> kLists[] = {
    {"findings.json", "doctor"},
    {"nodes.json", "node list"},
    {"accelerators.json", "accel list"},
    {"trays.json", "tray list"},
    {"switches.json", "switch list"},
    {"vpods.json", "vpod list"},
    {"drains.json", "drain list"},
    {"managers.json", "manager list"},
    {"events.json", "event list --last 10000"},
    {"links.json", "link list"},
    {"counters.json", "link counters"},
};

absl::Status RunWords(const Context& context, const std::string& command, std::ostream& out) {
  return context.RunOther(absl::StrSplit(command, ' '), out).status();
}

absl::StatusOr<std::string> OutputOf(const Context& context, const std::string& command) {
  std::ostringstream output;
  RETURN_IF_ERROR(RunWords(context, command, output));
  return output.str();
}

absl::Status AddState(const Context& context, Bundle& bundle) {
  const absl::StatusOr<std::string> status = OutputOf(context, "status -o json");
  bundle.Add(status.ok() ? "state/status.json" : "state/", status);
  if (!status.ok()) return absl::OkStatus();
  bundle.Add("state/findings.txt", OutputOf(context, "doctor"));
  for (const auto& list : kLists) {
    RETURN_IF_ERROR(CheckInterruption());
    bundle.AddList(fmt::format("state/{}", list.first), [&](std::ostream& out) {
      return RunWords(context, fmt::format("{} -o json", list.second), out);
    });
  }
  return absl::OkStatus();
}

// Certificates and keys may lie beside these files, and are never opened.
void AddConfiguration(const fs::path& directory, Bundle& bundle) {
  std::error_code error;
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().extension() == ".yaml") files.insert(entry.path());
  }
  if (files.empty()) {
    bundle.Add("config/",
               absl::NotFoundError(fmt::format("{}: {}", directory.string(),
                                               error ? error.message() : "no YAML file")));
  }
  for (const fs::path& file : files) {
    bundle.Add("config/" + file.filename().string(), ReadTail(file, kMaxFileBytes));
  }
}

absl::StatusOr<std::string> ReadJournal(const std::string& filter, absl::Time deadline) {
  ASSIGN_OR_RETURN(std::string text, Capture({"journalctl", "--no-pager", "--quiet", "--utc",
                                              "--output=short-iso-precise", kJournalLines, filter},
                                             deadline));
  if (!text.empty()) return text;
  return absl::NotFoundError("this machine's journal has none that this user may read");
}

void AddLogs(const std::vector<std::string>& files, absl::Time deadline, Bundle& bundle) {
  for (const std::string daemon : {"ualfmd", "ualnoded", "ualswitchd", "lldpd"}) {
    bundle.Add(fmt::format("logs/{}.log", daemon), ReadJournal("--unit=" + daemon, deadline));
  }
  bundle.Add("logs/kernel.log", ReadJournal("--dmesg", deadline));
  for (const std::string& file : files) {
    std::error_code ignored;
    const fs::path place = fs::absolute(file, ignored).lexically_normal().relative_path();
    bundle.Add("logs" / place, ReadTail(file, kMaxFileBytes));
  }
  bundle.Add("host/kernel.txt", ReadTail("/proc/version", kMaxFileBytes));
}

Result MakeBundle(Context& context) {
  const Arguments& arguments = context.arguments;
  const std::string name = "ualink-support-" + TimeStamp();
  const std::string path = arguments.Given("--file") ? arguments.Text("--file") : name + ".tar.gz";
  DeferInterruption();
  Bundle bundle(name);
  AddConfiguration(arguments.Given("--config-dir") ? arguments.Text("--config-dir") : "/etc/ualink",
                   bundle);
  // The logs come first, because a frozen manager takes all the time that is left.
  AddLogs(arguments.Texts("--log"), absl::Now() + context.client.TimeLeft() / 2, bundle);
  RETURN_IF_ERROR(AddState(context, bundle));
  RETURN_IF_ERROR(CheckInterruption());
  ASSIGN_OR_RETURN(const std::string archive, bundle.Pack());
  RETURN_IF_ERROR(WriteOutput(path, archive));

  context.printer.PrintOutcome(
      {{"file", path}, {"contents", bundle.files()}, {"missing", bundle.missing()}},
      fmt::format("wrote {}: {} files, {} bytes", path, bundle.files().size(), archive.size()));
  if (context.format != "json") {
    for (const std::string& line : bundle.missing())
      context.out << "could not get " << line << '\n';
  }
  return Exit::kDone;
}

std::vector<Command> BundleCommands() {
  return {{
      .words = "support-bundle",
      .help = "Gather state, events and logs, without secrets",
      .options = {{.name = "-f,--file",
                   .value = "FILE",
                   .help = "Default: ualink-support-TIME.tar.gz",
                   .offer = Offer::kFiles},
                  {.name = "--config-dir",
                   .value = "DIR",
                   .help = "Take the YAML files here (default /etc/ualink)",
                   .offer = Offer::kFiles},
                  {.name = "--log",
                   .value = "FILE",
                   .help = "Add a log that is not in the journal",
                   .repeated = true,
                   .offer = Offer::kFiles}},
      .examples = {"support-bundle", "support-bundle -f case.tar.gz --log ualfmd.log"},
      .run = MakeBundle,
      .default_timeout = absl::Minutes(1),
  }};
}

const Family bundle_family(BundleCommands);

}  // namespace
}  // namespace ualink::ctl

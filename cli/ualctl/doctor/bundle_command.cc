// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "absl/strings/str_split.h"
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

// A file of state/, and the command that prints it.
constexpr std::pair<const char*, const char*> kState[] = {
    {"status.json", "status -o json"},           {"findings.txt", "doctor"},
    {"findings.json", "doctor -o json"},         {"nodes.json", "node list -o json"},
    {"accelerators.json", "accel list -o json"}, {"trays.json", "tray list -o json"},
    {"switches.json", "switch list -o json"},    {"links.json", "link list -o json"},
    {"counters.json", "link counters -o json"},  {"vpods.json", "vpod list -o json"},
    {"drains.json", "drain list -o json"},       {"events.json", "event list -o json"},
    {"managers.json", "manager list -o json"},
};

absl::Status AddState(const Context& context, Bundle& bundle) {
  for (const auto& [file, command] : kState) {
    RETURN_IF_ERROR(CheckInterruption());
    std::ostringstream output;
    const absl::Status status = context.RunOther(absl::StrSplit(command, ' '), output).status();
    // A frozen manager would cost each command its whole timeout.
    if (bundle.files().empty() && !status.ok()) {
      bundle.Add("state/", status);
      break;
    }
    bundle.Add(fmt::format("state/{}", file),
               status.ok() ? absl::StatusOr<std::string>(output.str()) : status);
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

absl::StatusOr<std::string> ReadJournal(const std::string& filter) {
  ASSIGN_OR_RETURN(std::string text,
                   Capture({"journalctl", "--no-pager", "--quiet", "--utc",
                            "--output=short-iso-precise", kJournalLines, filter}));
  if (!text.empty()) return text;
  return absl::NotFoundError("this machine's journal has none that this user may read");
}

void AddLogs(const std::vector<std::string>& files, Bundle& bundle) {
  for (const std::string daemon : {"ualfmd", "ualnoded", "ualswitchd", "lldpd"}) {
    bundle.Add(fmt::format("logs/{}.log", daemon), ReadJournal("--unit=" + daemon));
  }
  bundle.Add("logs/kernel.log", ReadJournal("--dmesg"));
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
  RETURN_IF_ERROR(AddState(context, bundle));
  AddConfiguration(arguments.Given("--config-dir") ? arguments.Text("--config-dir") : "/etc/ualink",
                   bundle);
  AddLogs(arguments.Texts("--log"), bundle);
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
  }};
}

const Family bundle_family(BundleCommands);

}  // namespace
}  // namespace ualink::ctl

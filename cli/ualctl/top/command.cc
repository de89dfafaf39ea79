// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <cstdlib>
#include <list>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/top/frame.h"
#include "cli/ualctl/top/rack_table.h"
#include "cli/ualctl/top/sampler.h"
#include "cli/ualctl/top/screen.h"
#include "cli/ualctl/topology/fetch.h"
#include "common/base/status_macros.h"

namespace ualink::ctl {
namespace {

std::string ClockTime(absl::Time time) {
  return absl::FormatTime("%H:%M:%S", time, absl::LocalTimeZone());
}

void Apply(Screen::Key key, TopView& view) {
  constexpr size_t kColumns = 32;
  constexpr size_t kRows = 4;
  if (key == Screen::Key::kZoom) view.zoomed = !view.zoomed;
  if (key == Screen::Key::kLeft) view.first_column -= std::min(view.first_column, kColumns);
  if (key == Screen::Key::kRight) view.first_column += kColumns;
  if (key == Screen::Key::kUp) view.first_row -= std::min(view.first_row, kRows);
  if (key == Screen::Key::kDown) view.first_row += kRows;
}

// The lines of the screen. It is an error if there is nothing to wait for.
using Draw = std::function<absl::StatusOr<std::vector<std::string>>(TopView&)>;

// Until the user quits.
absl::Status Follow(Context& context, Screen& screen, const Wakeup& changed, const Draw& draw) {
  TopView view{.colour = context.terminal.colour};
  for (;;) {
    changed.Clear();
    const Screen::Size size = Screen::size();
    view.width = size.width;
    view.height = size.height;
    ASSIGN_OR_RETURN(const std::vector<std::string> lines, draw(view));
    if (lines.empty()) {
      screen.Show({"waiting for the manager; q quits"});
    } else if (context.timeout_given && context.client.TimeLeft() <= absl::ZeroDuration()) {
      return absl::OkStatus();
    } else {
      screen.Show(lines);
    }
    for (Screen::Key key : screen.Wait(changed.fd(), std::chrono::seconds(1))) {
      if (key == Screen::Key::kQuit) return absl::OkStatus();
      Apply(key, view);
    }
  }
}

// It is an error only if the manager has never answered.
absl::StatusOr<std::vector<std::string>> DrawOneRack(Sampler& sampler, TopView& view) {
  const Sampler::Sample sample = sampler.Latest();
  if (sample.fabric) {
    return DrawTop(*sample.fabric, ClockTime(sample.time), sample.StaleReason(), view);
  }
  RETURN_IF_ERROR(sample.error);
  return std::vector<std::string>();
}

Result FollowLive(Context& context, absl::Duration interval) {
  const bool all = context.arguments.Given("--all-contexts");
  std::optional<Screen> screen(std::in_place);
  RaiseDescriptorLimit();
  const Wakeup changed;
  std::list<Sampler> samplers;
  for (const Target& rack : context.racks) {
    samplers.emplace_back(Client(rack, context.client.timeout()), interval, changed);
  }
  RackTable table(context.racks, samplers);
  RETURN_IF_ERROR(Follow(context, *screen, changed, [&](TopView& view) {
    return all ? table.Draw(ClockTime(absl::Now()), view) : DrawOneRack(samplers.front(), view);
  }));
  screen.reset();
  // A sampler may be waiting for a frozen manager, and the user should not.
  std::_Exit(static_cast<int>(table.has_silent_rack() ? Exit::kFailed : Exit::kDone));
}

Result PrintOnce(Context& context) {
  ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client, Depth::kTraffic));
  TopView view{.width = Screen::size().width, .colour = context.terminal.colour};
  const char* columns = std::getenv("COLUMNS");
  if (uint32_t width = 0; columns && absl::SimpleAtoi(columns, &width) && width > 0) {
    view.width = std::min(width, 4096U);
  }
  for (const std::string& line : DrawTop(fabric, ClockTime(absl::Now()), "", view)) {
    context.out << line << '\n';
  }
  return Exit::kDone;
}

Result Top(Context& context) {
  const Arguments& arguments = context.arguments;
  const bool all = arguments.Given("--all-contexts");
  const bool json = context.format == "json";
  if (json && !all) {
    return absl::InvalidArgumentError("top has no JSON; use ualctl topology export --format json");
  }
  absl::Duration interval = absl::Seconds(2);
  if (arguments.Given("--interval")) {
    ASSIGN_OR_RETURN(interval, ParseTimeout("--interval", arguments.Text("--interval")));
  }
  const char* terminal = std::getenv("TERM");
  if (json || arguments.Given("--once") || !isatty(STDOUT_FILENO) ||
      (terminal && std::string_view(terminal) == "dumb")) {
    return all ? JoinLists(context, PrintRackSummary) : PrintOnce(context);
  }
  return FollowLive(context, interval);
}

std::vector<Command> TopCommands() {
  return {{
      .words = "top",
      .help = "Live health, load and errors of every link",
      .options = {{"--once", "", "Print one frame, as when not on a terminal"},
                  {"--interval", "SECONDS", "Time between refreshes (default 2)"}},
      .examples = {"top", "top --once", "top --all-contexts"},
      .run = Top,
      .run_on_all = Top,
  }};
}

const Family top_family(TopCommands);

}  // namespace
}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/top/frame.h"
#include "cli/ualctl/top/screen.h"
#include "cli/ualctl/topology/fetch.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/wakeup.h"

namespace ualink::ctl {
namespace {

constexpr absl::Duration kOverdue = absl::Seconds(5);

std::string ClockTime(absl::Time time) {
  return absl::FormatTime("%H:%M:%S", time, absl::LocalTimeZone());
}

// Reads the fabric again and again on a thread of its own, so that keys never wait for the manager.
class Sampler {
 public:
  struct Sample {
    std::shared_ptr<const Fabric> fabric;  // the latest that could be read
    absl::Time time;
    absl::Duration took;
    absl::Status error;
    absl::Time asking_since = absl::InfiniteFuture();
  };

  Sampler(const Client& client, absl::Duration interval)
      : thread_([this, client, interval](std::stop_token stop) { Run(client, interval, stop); }) {}

  int changed() const { return changed_.fd(); }

  Sample Take() {
    changed_.Clear();
    std::lock_guard lock(mutex_);
    return sample_;
  }

 private:
  void Run(const Client& client, absl::Duration interval, const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      const absl::Time start = sample_.asking_since = absl::Now();
      lock.unlock();
      Client once = client.WithTimeout(std::min(client.timeout(), absl::Seconds(30)));
      // The screen keeps the last sample, and says how old that is.
      once.RefuseStale();
      absl::StatusOr<Fabric> fabric = FetchFabric(once, Depth::kTraffic);
      lock.lock();
      sample_.error = fabric.status();
      sample_.asking_since = absl::InfiniteFuture();
      if (fabric.ok()) {
        const absl::Time now = absl::Now();
        // The estimate at most doubles each time, so that one stall is not mistaken for a large
        // domain.
        const absl::Duration took = now - start;
        sample_ = {std::make_shared<const Fabric>(*std::move(fabric)), now,
                   sample_.fabric ? std::min(took, 2 * sample_.took) : took};
      }
      changed_.Signal();
      // However large the domain, reading it takes a third of the time at most.
      never.wait_for(lock, stop, absl::ToChronoMilliseconds(std::max(interval, 2 * sample_.took)),
                     [] { return false; });
    }
  }

  std::mutex mutex_;
  Sample sample_;
  Wakeup changed_;
  std::jthread thread_;
};

std::string StaleReason(const Sampler::Sample& sample) {
  if (!sample.error.ok()) return fmt::format("{}", sample.error);
  const absl::Duration waited = absl::Now() - sample.asking_since;
  if (waited < kOverdue + 2 * sample.took) return "";
  return fmt::format("no answer from the manager for {} s", absl::ToInt64Seconds(waited));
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

// Until the user quits. It is an error only if the manager has never answered.
absl::Status Follow(Context& context, Screen& screen, Sampler& sampler) {
  TopView view{.colour = context.terminal.colour};
  for (;;) {
    const Sampler::Sample sample = sampler.Take();
    if (sample.fabric) {
      if (context.timeout_given && context.client.TimeLeft() <= absl::ZeroDuration()) break;
      const Screen::Size size = Screen::size();
      view.width = size.width;
      view.height = size.height;
      screen.Show(DrawTop(*sample.fabric, ClockTime(sample.time), StaleReason(sample), view));
    } else {
      RETURN_IF_ERROR(sample.error);
      screen.Show({"waiting for the manager; q quits"});
    }
    for (Screen::Key key : screen.Wait(sampler.changed(), std::chrono::seconds(1))) {
      if (key == Screen::Key::kQuit) return absl::OkStatus();
      Apply(key, view);
    }
  }
  return absl::OkStatus();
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
  if (context.format == "json") {
    return absl::InvalidArgumentError("top has no JSON; use ualctl topology export --format json");
  }
  absl::Duration interval = absl::Seconds(2);
  if (arguments.Given("--interval")) {
    ASSIGN_OR_RETURN(interval, ParseTimeout("--interval", arguments.Text("--interval")));
  }
  const char* terminal = std::getenv("TERM");
  if (arguments.Given("--once") || !isatty(STDOUT_FILENO) ||
      (terminal && std::string_view(terminal) == "dumb")) {
    return PrintOnce(context);
  }

  std::optional<Screen> screen(std::in_place);
  Sampler sampler(context.client, interval);
  RETURN_IF_ERROR(Follow(context, *screen, sampler));
  screen.reset();
  // The sampler may be waiting for a frozen manager, and the user should not.
  std::_Exit(EXIT_SUCCESS);
}

std::vector<Command> TopCommands() {
  return {{
      .words = "top",
      .help = "Live health, load and errors of every link",
      .options = {{"--once", "", "Print one frame, as when not on a terminal"},
                  {"--interval", "SECONDS", "Time between refreshes (default 2)"}},
      .examples = {"top", "top --once"},
      .run = Top,
  }};
}

const Family top_family(TopCommands);

}  // namespace
}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
// A ring all-reduce (sum of floats). Each rank is a thread, here or in another machine's server.
#include <fmt/core.h>

#include <algorithm>

#include "cli/ualperf/remote.h"
#include "cli/ualperf/report.h"
#include "cli/ualperf/rounds.h"
#include "cli/ualperf/session.h"

namespace ualink::perf {
namespace {

// One of the two is set.
struct Member {
  std::optional<Rank> own;
  std::optional<Remote> remote;

  Handle handle() const { return own ? own->window().handle() : remote->handle(); }

  // True if the next rank is on the same machine as this one.
  bool Connect(Handle next) {
    if (remote) return remote->Connect(next);
    own->Connect(next);
    return own->next_is_local();
  }
};

std::vector<Member> OpenMembers(const std::vector<Place>& places, const Accelerator& near,
                                size_t floats) {
  std::vector<Member> members(places.size());
  for (size_t index = 0; index < places.size(); ++index) {
    const Place& place = places[index];
    if (place.remote()) {
      members[index].remote = Remote::OpenRank(place, near, index, places.size(), floats);
    } else {
      members[index].own.emplace(OpenOnThisMachine(place), index, places.size(), floats);
    }
  }
  return members;
}

}  // namespace

void AllReduce(const Options& options) {
  const uint64_t size = options.size.value_or(1 << 20);
  const uint64_t count = options.ranks.size();
  const size_t first_own =
      std::ranges::find(options.ranks, false, &Place::remote) - options.ranks.begin();
  std::vector<Member> members =
      OpenMembers(options.ranks, OpenOnThisMachine(options.ranks[first_own]), size / sizeof(float));
  uint64_t local_hops = 0;
  for (size_t index = 0; index < count; ++index) {
    local_hops += members[index].Connect(members[(index + 1) % count].handle());
  }

  Run run(options);
  std::vector<Timing> timings(count);
  run.InThreads(count, [&](size_t index) {
    Member& member = members[index];
    if (member.remote) {
      timings[index].reducing = member.remote->AwaitRounds(run.failed());
      return;
    }
    timings[index] = RunRounds(*member.own, run.failed(), [&] {
      if (index == first_own) run.Announce(member.handle());
      return run.Over(Clock::now());
    });
  });

  const uint64_t rounds = timings[first_own].rounds;
  const double seconds =
      Seconds(std::ranges::max(timings, {}, &Timing::reducing).reducing) / rounds;
  const double algorithm = size / seconds;
  const double bus = algorithm * 2 * (count - 1) / count;
  std::string text = fmt::format(
      "{} all-reduces of {} bytes on {} accelerators, all correct: {:.0f} us each, "
      "algorithm bandwidth {:.1f} MB/s, bus bandwidth {:.1f} MB/s",
      rounds, size, count, seconds * 1e6, algorithm / 1e6, bus / 1e6);
  if (local_hops > 0) text += fmt::format("; {} of {} hops: {}", local_hops, count, kLocalCopy);
  Report(options.json, text,
         {{"ranks", count},
          {"size", size},
          {"iterations", rounds},
          {"time_us", seconds * 1e6},
          {"algorithm_bytes_per_second", algorithm},
          {"bus_bytes_per_second", bus},
          {"local_hops", local_hops}});
}

}  // namespace ualink::perf

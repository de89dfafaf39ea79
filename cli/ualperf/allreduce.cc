// SPDX-License-Identifier: Apache-2.0
// All-reduces (sums of floats). Each rank is a thread, here or in another machine's server.
#include <fmt/core.h>

#include <algorithm>

#include "cli/ualperf/remote.h"
#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"
#include "lib/perf/rank.h"

namespace ualink::perf {
namespace {

// One of the two is set.
struct Member {
  std::optional<Rank> own;
  std::optional<Remote> remote;

  Handle handle() const { return own ? own->handle() : remote->handle(); }
};

std::vector<Member> OpenMembers(const Options& options, const Accelerator& near, size_t floats) {
  const size_t count = options.ranks.size();
  std::vector<Member> members(count);
  for (size_t index = 0; index < count; ++index) {
    const Place& place = options.ranks[index];
    if (place.remote()) {
      members[index].remote = Remote::OpenRank(place, near, index, count, floats, options.reducer);
    } else {
      members[index].own.emplace(OpenOnThisMachine(place), index, count, floats, options.reducer);
    }
  }
  return members;
}

const char* ReducedBy(const ualink_group_info& group) {
  return group.switch_bytes == 0 ? "hosts" : group.host_bytes == 0 ? "switches" : "both";
}

std::string DescribeReducers(const ualink_group_info& group) {
  if (group.switch_bytes == 0 || group.host_bytes == 0)
    return fmt::format("the {}", ReducedBy(group));
  return fmt::format("the switches ({} bytes) and the hosts ({} bytes)", group.switch_bytes,
                     group.host_bytes);
}

}  // namespace

void AllReduce(const Options& options) {
  const uint64_t size = options.size.value_or(1 << 20);
  const uint64_t count = options.ranks.size();
  const size_t first_own =
      std::ranges::find(options.ranks, false, &Place::remote) - options.ranks.begin();
  std::vector<Member> members =
      OpenMembers(options, OpenOnThisMachine(options.ranks[first_own]), size / sizeof(float));

  Run run(options);
  std::vector<Rank::Outcome> outcomes(count);
  run.InThreads(count, [&](size_t index) {
    Member& member = members[index];
    const Handle next = members[(index + 1) % count].handle();
    if (member.remote) {
      outcomes[index] = member.remote->RunRank(next, run.failed());
      return;
    }
    outcomes[index] = member.own->Run(next, run.failed(), [&](uint64_t) {
      if (index == first_own) run.Announce(member.handle());
      return run.Over(Clock::now());
    });
  });

  const Rank::Outcome& own = outcomes[first_own];
  const double seconds =
      Seconds(std::ranges::max(outcomes, {}, &Rank::Outcome::reducing).reducing) / own.rounds;
  const double algorithm = size / seconds;
  const double bus = algorithm * 2 * (count - 1) / count;
  const std::string digest = fmt::format("{:016x}", own.digest);
  uint64_t local_hops = 0;
  for (const Rank::Outcome& outcome : outcomes) local_hops += outcome.group.local_peers;
  std::string text = fmt::format(
      "{} all-reduces of {} bytes on {} accelerators, all correct: {:.0f} us each, "
      "algorithm bandwidth {:.1f} MB/s, bus bandwidth {:.1f} MB/s; digest {}, reduced by {}",
      own.rounds, size, count, seconds * 1e6, algorithm / 1e6, bus / 1e6, digest,
      DescribeReducers(own.group));
  if (local_hops > 0 && own.group.host_bytes > 0) {
    text += fmt::format("; {} of {} hops: {}", local_hops, count * (count - 1), kLocalCopy);
  }
  Report(options.json, text,
         {{"ranks", count},
          {"size", size},
          {"iterations", own.rounds},
          {"time_us", seconds * 1e6},
          {"algorithm_bytes_per_second", algorithm},
          {"bus_bytes_per_second", bus},
          {"local_hops", local_hops},
          {"digest", digest},
          {"reduced_by", std::string(ReducedBy(own.group))},
          {"switch_bytes", own.group.switch_bytes},
          {"host_bytes", own.group.host_bytes},
          {"switch_failures", own.group.switch_failures}});
}

}  // namespace ualink::perf

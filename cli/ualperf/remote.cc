// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/remote.h"

#include <sstream>

#include "cli/ualperf/signals.h"
#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

// For the round that is under way when a signal asks the run to stop.
constexpr std::chrono::seconds kLastRoundTimeout{30};

Channel DialServer(const Place& place) try {
  return Channel::Dial(place.host, place.port);
} catch (const Failure& failure) {
  throw Failure("{}: {}", place.host, failure.what());
}

Failure StrangeAnswer(const std::string& host) {
  return Failure("{}: what answers is not this release's 'ualperf serve'; check the port", host);
}

Failure BrokenConnection(const std::string& host, const Failure& cause) {
  return Failure("{}: {}; check 'ualperf serve' there", host, cause.what());
}

}  // namespace

Remote Remote::OpenWindow(const Place& place, const Accelerator& near, size_t bytes) {
  return {place, near, fmt::format("window {}", bytes)};
}

Remote Remote::OpenRank(const Place& place, const Accelerator& near, size_t index, size_t ranks,
                        size_t floats, ualink_reducer reducer) {
  return {place, near, fmt::format("rank {} {} {} {}", index, ranks, floats, int{reducer})};
}

Remote::Remote(const Place& place, const Accelerator& near, std::string_view request)
    : host_(place.host), channel_(DialServer(place)) {
  const Window proof = near.Export(1, UALINK_RIGHT_READ);
  Send(fmt::format("{} {} {} {}", kProtocol, place.accelerator, FormatHandle(proof.handle()),
                   request));
  const std::optional<Handle> handle = ParseHandle(Receive());
  if (!handle) throw StrangeAnswer(host_);
  handle_ = *handle;
}

Rank::Outcome Remote::RunRank(Handle next, const std::atomic<bool>& give_up) const {
  Send(FormatHandle(next));
  auto last_unstopped = std::chrono::steady_clock::now();
  while (!channel_.Poll()) {
    if (give_up) throw CalledOff();
    const auto now = std::chrono::steady_clock::now();
    if (!StopRequested()) last_unstopped = now;
    if (now - last_unstopped < kLastRoundTimeout) continue;
    throw Failure("{}: its rank has not ended {} s after the signal", host_,
                  kLastRoundTimeout.count());
  }
  Rank::Outcome outcome;
  int64_t nanoseconds = 0;
  if (!(std::istringstream(Receive()) >> nanoseconds >> outcome.group.local_peers)) {
    throw StrangeAnswer(host_);
  }
  outcome.reducing = std::chrono::nanoseconds(nanoseconds);
  return outcome;
}

void Remote::Send(std::string_view line) const try {
  channel_.Send(line);
} catch (const Failure& failure) {
  throw BrokenConnection(host_, failure);
}

std::string Remote::Receive() const {
  std::string answer;
  try {
    answer = channel_.Receive();
  } catch (const Failure& failure) {
    throw BrokenConnection(host_, failure);
  }
  const std::string rest = answer.substr(answer.find(' ') + 1);
  if (answer.starts_with("ok ")) return rest;
  if (answer.starts_with("error ")) throw Failure("{}: {}", host_, rest);
  throw StrangeAnswer(host_);
}

}  // namespace ualink::perf

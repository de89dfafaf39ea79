// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/remote.h"

#include "cli/ualperf/number.h"
#include "cli/ualperf/signals.h"
#include "lib/collectives/failure.h"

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

}  // namespace

Remote Remote::OpenWindow(const Place& place, const Accelerator& near, size_t bytes) {
  return {place, near, fmt::format("window {}", bytes)};
}

Remote Remote::OpenRank(const Place& place, const Accelerator& near, size_t index, size_t ranks,
                        size_t floats) {
  return {place, near, fmt::format("rank {} {} {}", index, ranks, floats)};
}

Remote::Remote(const Place& place, const Accelerator& near, std::string_view request)
    : host_(place.host), channel_(DialServer(place)) {
  const Window proof = near.Export(1, UALINK_RIGHT_READ);
  const std::optional<Handle> handle = ParseHandle(Ask(fmt::format(
      "{} {} {} {}", kProtocol, place.accelerator, FormatHandle(proof.handle()), request)));
  if (!handle) throw StrangeAnswer(host_);
  handle_ = *handle;
}

bool Remote::Connect(Handle next) const { return AskNumber(FormatHandle(next)) != 0; }

std::chrono::nanoseconds Remote::AwaitRounds(const std::atomic<bool>& failed) const {
  auto last_unstopped = std::chrono::steady_clock::now();
  while (!channel_.Poll()) {
    if (failed) return {};
    const auto now = std::chrono::steady_clock::now();
    if (!StopRequested()) last_unstopped = now;
    if (now - last_unstopped < kLastRoundTimeout) continue;
    throw Failure("{}: its rank has not ended {} s after the signal", host_,
                  kLastRoundTimeout.count());
  }
  return std::chrono::nanoseconds(AskNumber(""));
}

std::string Remote::Ask(std::string_view line) const {
  std::string answer;
  try {
    if (!line.empty()) channel_.Send(line);
    answer = channel_.Receive();
  } catch (const Failure& failure) {
    throw Failure("{}: {}; check 'ualperf serve' there", host_, failure.what());
  }
  const std::string rest = answer.substr(answer.find(' ') + 1);
  if (answer.starts_with("ok ")) return rest;
  if (answer.starts_with("error ")) throw Failure("{}: {}", host_, rest);
  throw StrangeAnswer(host_);
}

uint64_t Remote::AskNumber(std::string_view line) const {
  const std::optional<uint64_t> number = ParseNumber<uint64_t>(Ask(line));
  if (!number) throw StrangeAnswer(host_);
  return *number;
}

}  // namespace ualink::perf

// SPDX-License-Identifier: Apache-2.0
// `serve`: windows and ranks on this machine's accelerators, for ualperf on other machines.
// remote.h has the protocol.
#include <future>
#include <list>
#include <sstream>

#include "cli/ualperf/number.h"
#include "cli/ualperf/remote.h"
#include "cli/ualperf/report.h"
#include "cli/ualperf/signals.h"
#include "common/base/text.h"
#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

constexpr size_t kMaxClients = 256;
constexpr uint64_t kMaxServedBytes = uint64_t{16} << 30;

// The words of a client's line, each checked as it is taken.
class Request {
 public:
  explicit Request(const std::string& line) : words_(line) {}

  std::string Word() {
    std::string word;
    words_ >> word;
    return word;
  }

  uint64_t Number(const char* what, uint64_t least, uint64_t most) {
    const std::string word = Word();
    const std::optional<uint64_t> number = ParseNumber<uint64_t>(word);
    if (number && *number >= least && *number <= most) return *number;
    throw Failure("{} is {}, and must be from {} to {}", what, Quoted(word), least, most);
  }

  Handle WindowHandle() {
    const std::string word = Word();
    if (const std::optional<Handle> handle = ParseHandle(word)) return *handle;
    throw Failure("{} is no handle", Quoted(word));
  }

 private:
  std::istringstream words_;
};

// One client's part of kMaxServedBytes.
class Reservation {
 public:
  Reservation(std::atomic<uint64_t>& served, uint64_t bytes) : served_(served), bytes_(bytes) {
    if ((served_ += bytes_) <= kMaxServedBytes) return;
    served_ -= bytes_;
    throw Failure("its clients would hold more than {} GiB; lower --size, or wait for the others",
                  kMaxServedBytes >> 30);
  }
  Reservation(const Reservation&) = delete;
  ~Reservation() { served_ -= bytes_; }

 private:
  std::atomic<uint64_t>& served_;
  uint64_t bytes_;
};

void AwaitHangUp(const Channel& client) {
  while (!client.Poll() && !StopRequested()) {
  }
}

void ServeWindow(const Channel& client, const Accelerator& accelerator, Request& request,
                 std::atomic<uint64_t>& served) {
  const uint64_t bytes = request.Number("the window's size", 1, kLargestSize);
  const Reservation reservation(served, bytes);
  const Window window = accelerator.Export(bytes);
  client.Send("ok " + FormatHandle(window.handle()));
  AwaitHangUp(client);
}

void ServeRank(const Channel& client, const Accelerator& accelerator, Request& request,
               std::atomic<uint64_t>& served) {
  const uint64_t index = request.Number("the rank", 0, UALINK_MAX_ACCELS - 1);
  const uint64_t ranks = request.Number("the number of ranks", index + 1, UALINK_MAX_ACCELS);
  const uint64_t floats = request.Number("the vector's length", 1, kLargestSize / sizeof(float));
  const auto reducer = ualink_reducer(request.Number("the reducer", 0, UALINK_REDUCER_HOSTS));
  const Reservation reservation(served, Rank::MemoryBytes(floats));
  Rank rank(accelerator, index, ranks, floats, reducer);
  client.Send("ok " + FormatHandle(rank.handle()));
  const Handle next = Request(client.Receive()).WindowHandle();

  std::atomic<bool> called_off = false;
  std::future<Rank::Outcome> rounds = std::async(std::launch::async, [&] {
    return rank.Run(next, called_off, [](uint64_t) { return false; });
  });
  while (rounds.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
    if (client.Poll() || StopRequested()) called_off = true;
  }
  const Rank::Outcome outcome = rounds.get();
  client.Send(fmt::format("ok {} {}", outcome.reducing.count(), outcome.group.local_peers));
  AwaitHangUp(client);
}

void Refuse(const Channel& client, std::string_view why) {
  const std::string text = Printable(why);
  fmt::print(stderr, "ualperf: a client failed: {}\n", text);
  try {
    client.Send("error " + text);
  } catch (const Failure&) {
    // It has gone already.
  }
}

void ServeClient(const Channel& client, std::atomic<uint64_t>& served) try {
  Request request(client.Receive());
  if (request.Word() != kProtocol) {
    throw Failure("the server speaks {}; run the same release at both ends", kProtocol);
  }
  const Accelerator accelerator(std::to_string(request.Number("the ID", 0, UALINK_ID_MASK)));
  // Fails unless the client is in the accelerator's vPod.
  accelerator.Open(request.WindowHandle());
  const std::string kind = request.Word();
  if (kind == "window") return ServeWindow(client, accelerator, request, served);
  if (kind == "rank") return ServeRank(client, accelerator, request, served);
  throw Failure("{} is no request", Quoted(kind));
} catch (const std::exception& failure) {
  Refuse(client, failure.what());
}

}  // namespace

void Serve(const Options& options) {
  const Listener listener(options.bind, options.port);
  Report(options.json, fmt::format("listening on port {}", listener.port()),
         {{"port", uint64_t{listener.port()}}});
  std::atomic<uint64_t> served = 0;
  std::list<std::future<void>> clients;
  while (!StopRequested()) {
    std::optional<Channel> client = listener.Accept();
    clients.remove_if([](const std::future<void>& one) {
      return one.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (!client) continue;
    if (clients.size() == kMaxClients) {
      Refuse(*client, fmt::format("it has {} clients already; wait for one to end", kMaxClients));
      continue;
    }
    clients.push_back(std::async(std::launch::async, [&served, client = std::move(client)] {
      ServeClient(*client, served);
    }));
  }
}

}  // namespace ualink::perf

// SPDX-License-Identifier: Apache-2.0
#include "tests/datapath/fabric.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "cli/ualperf/verifier.h"
#include "common/base/unique_fd.h"
#include "lab/uallab/process.h"

namespace ualink {
namespace {

constexpr char kSwitch[] = "dpsw";
constexpr int kWiredMtu = 9000;
constexpr auto kDefaultTimeout = 10s;

std::vector<std::string> Ports(int slot, bool tap) {
  if (tap) return {fmt::format("a{}tap", slot)};
  std::vector<std::string> ports;
  for (size_t plane = 0; plane < kPlanes; ++plane)
    ports.push_back(fmt::format("a{}p{}", slot, plane));
  return ports;
}

std::string SwitchPort(const LabAccelerator& accelerator, int plane) {
  return fmt::format("s{}p{}", accelerator.id() - kFirstId, plane);
}

void RunVerifier(const Device& from, const Device& to, const std::atomic<bool>& stop,
                 std::atomic<uint64_t>& operations) {
  using perf::Verifier;
  Window window(to, Verifier::kWindowBytes);
  Import import(from, window.handle());
  Region buffer(from, Verifier::kBufferBytes);
  Queue queue(from, Verifier::kMaxPending);
  Verifier verifier({window.bytes(), import.fd(), buffer.bytes(), buffer.fd()}, 1);
  ualink_cqe space[Verifier::kMaxPending];
  do {
    if (!stop) {
      for (const ualink_sqe& sqe : verifier.Start({})) *queue.Next() = sqe;
    }
    queue.Submit(std::min(queue.pending(), 1U));
    for (const ualink_cqe& cqe : queue.Reap(space)) verifier.Complete(cqe, {});
    operations = verifier.totals().operations();
  } while (!stop || queue.pending() > 0);
  verifier.CheckIdleLanes();
}

uint32_t NumberOrOne(const char* variable) {
  const char* text = std::getenv(variable);
  return text && *text ? std::stoul(text) : 1;
}

}  // namespace

uint32_t FuzzSeed() { return NumberOrOne("FUZZ_SEED"); }
uint64_t FuzzScale() { return NumberOrOne("FUZZ_SCALE"); }

int ResultOf(const std::function<void()>& call) try {
  call();
  return 0;
} catch (const Error& error) {
  return error.result();
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

std::vector<ualink_cqe> Drain(Queue& queue) {
  std::vector<ualink_cqe> completions(queue.pending());
  if (!queue.Submit(queue.pending(), 90'000'000'000)) throw std::runtime_error("no completion");
  queue.Reap(completions);
  return completions;
}

Bytes Pattern(size_t length, uint32_t seed) {
  Bytes bytes(length);
  std::byte* data = bytes.data();
  for (size_t at = 0; at < length; ++at) {
    seed = seed * 1664525 + 1013904223;
    data[at] = static_cast<std::byte>(seed >> 24 | 1);
  }
  return bytes;
}

bool Equal(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

bool IsZero(std::span<const std::byte> bytes) { return Equal(bytes, Bytes(bytes.size())); }

std::atomic_ref<uint64_t> WordOf(std::span<std::byte> bytes, size_t offset) {
  return std::atomic_ref(*reinterpret_cast<uint64_t*>(&bytes[offset]));
}

void WriteFile(const std::string& path, const std::string& text) {
  UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (write(file.get(), text.data(), text.size()) == std::ssize(text)) return;
  throw std::system_error(errno, std::generic_category(), path);
}

bool SleepsInIoctl(pid_t task) {
  std::string number, name, state, call;
  std::ifstream(fmt::format("/proc/{}/stat", task)) >> number >> name >> state;
  std::ifstream(fmt::format("/proc/{}/syscall", task)) >> call;
  return state == "S" && call == std::to_string(SYS_ioctl);
}

Child::Child(const std::function<int()>& body) : pid_(fork()) {
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    _exit(body());
  } catch (const std::exception& failure) {
    fmt::print(stderr, "child: {}\n", failure.what());
    _exit(99);
  }
}

Child::~Child() {
  if (pid_ > 0) Kill();
}

int Child::Wait() {
  int status = -1;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

int Child::Kill() {
  kill(pid_, SIGKILL);
  return Wait();
}

Traffic::Traffic(const LabAccelerator& from, const LabAccelerator& to)
    : thread_(std::async(std::launch::async, RunVerifier, from.Open(), to.Open(), std::cref(stop_),
                         std::ref(operations_))) {
  Await(1);
}

Traffic::~Traffic() {
  stop_ = true;
  EXPECT_NO_THROW(thread_.get());
}

void Traffic::Await(uint64_t operations) {
  const uint64_t goal = operations_ + operations;
  Eventually(
      [&] { return operations_ >= goal || thread_.wait_for(0s) == std::future_status::ready; });
  EXPECT_GE(operations_, goal) << "the traffic has stopped";
}

Fabric::Fabric(Wiring wiring)
    : a(near_host, "dp0", kFirstId, Ports(0, wiring == Wiring::kTap), kVpod, Members()),
      b(far_host, "dp1", kFirstId + 1, Ports(1, wiring == Wiring::kTap), kVpod, Members()),
      neighbour(near_host, "dp0", kFirstId + 2, {"a2p0"}, kVpod, Members()) {
  // The longest there is: a busy machine must not look like a dead peer.
  SetTimeout(30s);
}

Fabric::~Fabric() {
  EXPECT_NO_THROW(Restore());
  EXPECT_NO_THROW(SetTimeout(kDefaultTimeout));
}

IdBitmap Fabric::Members() { return IdBitmap(0x1ff) << kFirstId; }

void Fabric::SetTimeout(std::chrono::milliseconds timeout) {
  WriteFile("/sys/module/ualink_eth/parameters/timeout_ms", std::to_string(timeout.count()));
}

void Fabric::MoveTo(LabAccelerator& accelerator, VpodId vpod) {
  accelerator.Change([&](Driver::Settings& settings) {
    settings.vpod = vpod;
    settings.members = vpod == kNoVpod ? IdBitmap() : Members();
  });
}

void Fabric::Impair(const LabAccelerator& accelerator, const std::vector<int>& planes,
                    const std::string& netem) {
  lab::Batch batch("tc");
  for (int plane : planes) {
    const std::string port = *impaired_.insert(SwitchPort(accelerator, plane)).first;
    batch.Add(kSwitch, fmt::format("qdisc add dev {} root netem {}", port, netem));
  }
  Must(batch.Run());
}

void Fabric::Cut(const LabAccelerator& accelerator, const std::vector<int>& planes) {
  lab::Batch batch("ip");
  for (int plane : planes) {
    batch.Add(kSwitch, "link set " + *cut_.insert(SwitchPort(accelerator, plane)).first + " down");
  }
  Must(batch.Run());
}

void Fabric::SetMtu(int bytes) {
  lab::Batch batch("ip");
  for (int slot : {0, 1}) {
    for (const std::string& port : Ports(slot, false)) {
      batch.Add(fmt::format("dp{}", slot), fmt::format("link set {} mtu {}", port, bytes));
      batch.Add(kSwitch, fmt::format("link set s{} mtu {}", port.substr(1), bytes));
    }
  }
  Must(batch.Run());
  mtu_changed_ = bytes != kWiredMtu;
}

void Fabric::Restore() {
  lab::Batch queues("tc"), links("ip");
  for (const std::string& port : std::exchange(impaired_, {})) {
    queues.Add(kSwitch, "qdisc del dev " + port + " root");
  }
  for (const std::string& port : std::exchange(cut_, {})) {
    links.Add(kSwitch, "link set " + port + " up");
  }
  Must(queues.Run());
  Must(links.Run());
  if (mtu_changed_) SetMtu(kWiredMtu);
}

Link::Link(const LabAccelerator& from, const LabAccelerator& to, size_t length, uint32_t rights)
    : importer(from.Open()),
      exporter(to.Open()),
      window(exporter, length, rights),
      import(importer, window.handle()),
      queue(importer, 256) {}

int Link::Add() {
  return ualink_atomic(queue.get(), import.get(), 0, 8, UALINK_ATOMIC_ADD, 1, 0, nullptr);
}

void Link::PrepareAdd(uint64_t offset) {
  ualink_prep_atomic(queue.Next(), import.fd(), offset, 8, UALINK_ATOMIC_ADD, 1, 0,
                     UALINK_SQE_FETCH);
}

}  // namespace ualink

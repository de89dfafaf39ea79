// SPDX-License-Identifier: Apache-2.0
#include "bench/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <system_error>

#include "common/base/process.h"
#include "common/base/unique_fd.h"

namespace ualink::bench {
namespace {

void Check(int error, const std::string& what) {
  if (error != 0) throw std::system_error(error, std::generic_category(), what);
}

std::array<int, 2> Pipe() {
  std::array<int, 2> ends{};
  Check(pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno, "pipe");
  return ends;
}

}  // namespace

Child::Child(std::vector<std::string> arguments, const std::string& log) : name_(arguments[0]) {
  const auto [child_reads, we_write] = Pipe();
  const auto [we_read, child_writes] = Pipe();
  const UniqueFd errors(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  Check(errors.valid() ? 0 : errno, log);
  const absl::StatusOr<pid_t> pid = Spawn(
      std::move(arguments), {.input = child_reads, .output = child_writes, .error = errors.get()});
  close(child_reads);
  close(child_writes);
  if (!pid.ok()) throw std::runtime_error(std::string(pid.status().message()));
  pid_ = *pid;
  input_ = fdopen(we_write, "w");
  output_ = fdopen(we_read, "r");
}

Child::~Child() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  std::fclose(input_);
  std::fclose(output_);
}

void Child::WriteLine(const std::string& line) {
  std::fprintf(input_, "%s\n", line.c_str());
  Check(std::fflush(input_) == 0 ? 0 : errno, name_);
}

std::string Child::ReadLine() {
  std::string line;
  for (int c = 0; (c = std::fgetc(output_)) != '\n'; line += static_cast<char>(c)) {
    if (c == EOF) throw std::runtime_error(name_ + " has ended");
  }
  return line;
}

void Child::ExpectRunning() const {
  siginfo_t ended{};
  waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
  if (ended.si_pid != 0) throw std::runtime_error(name_ + " has ended");
}

std::chrono::nanoseconds Child::CpuTime() const {
  clockid_t clock = 0;
  Check(clock_getcpuclockid(pid_, &clock), name_);
  timespec time{};
  Check(clock_gettime(clock, &time) == 0 ? 0 : errno, name_);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

uint64_t Child::PeakResidentBytes() const {
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  for (std::string word; status >> word;) {
    if (uint64_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error(name_ + " has ended");
}

}  // namespace ualink::bench

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "common/base/process.h"
#include "common/base/unique_fd.h"

namespace ualink::switches {

// Runs a switch of tests/support/switches, "sonic" or "openconfig", on loopback while this object
// lives.
class StandIn {
 public:
  explicit StandIn(const std::string& script, const std::vector<std::string>& options = {}) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) Fail("got no socket");
    control_ = UniqueFd(ends[0]);
    Start(script, options, UniqueFd(ends[1]));
    port_ = std::stoi(ReadLine());
  }
  ~StandIn() {
    shutdown(control_.get(), SHUT_WR);
    waitpid(pid_, nullptr, 0);
  }

  int port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

  // Runs one of its commands, and returns the answer.
  std::string Ask(std::string command) const {
    command += '\n';
    if (send(control_.get(), command.data(), command.size(), MSG_NOSIGNAL) < 0) Fail("has ended");
    return ReadLine();
  }

 private:
  [[noreturn]] static void Fail(const std::string& what) {
    throw std::runtime_error("the stand-in " + what);
  }

  void Start(const std::string& script, const std::vector<std::string>& options,
             const UniqueFd& terminal) {
    // Debian's gRPC modules are installed for Debian's Python.
    std::vector<std::string> command = {"/usr/bin/python3", "-B",
                                        "tests/support/switches/" + script + "_main.py"};
    command.insert(command.end(), options.begin(), options.end());
    const absl::StatusOr<pid_t> pid =
        Spawn(command, {.input = terminal.get(), .output = terminal.get()});
    if (!pid.ok()) Fail("did not start");
    pid_ = *pid;
  }

  std::string ReadLine() const {
    std::string line;
    for (char next = 0; read(control_.get(), &next, 1) == 1; line += next) {
      if (next == '\n') return line;
    }
    Fail("has ended");
  }

  UniqueFd control_;
  pid_t pid_ = 0;
  int port_ = 0;
};

}  // namespace ualink::switches

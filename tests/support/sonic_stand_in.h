// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "common/base/unique_fd.h"

namespace ualink::sonic {

// For tests: tests/sonic/stand_in.py on loopback, while this object lives.
class StandIn {
 public:
  StandIn(std::initializer_list<const char*> options) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) Fail("got no socket");
    control_ = UniqueFd(ends[0]);
    Spawn(options, UniqueFd(ends[1]));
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

  void Spawn(std::initializer_list<const char*> options, const UniqueFd& terminal) {
    // Debian's gRPC modules are installed for Debian's Python.
    std::vector<const char*> words = {"/usr/bin/python3", "-B", "tests/sonic/stand_in.py"};
    words.insert(words.end(), options);
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, terminal.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, terminal.get(), STDOUT_FILENO);
    const int error =
        posix_spawn(&pid_, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) Fail("did not start");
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

}  // namespace ualink::sonic

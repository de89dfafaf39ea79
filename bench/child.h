// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

namespace ualink::bench {

// A program that is killed when this is destroyed. Every failure throws.
class Child {
 public:
  // Its standard error goes to the file `log`.
  Child(std::vector<std::string> arguments, const std::string& log);
  Child(const Child&) = delete;
  ~Child();

  void WriteLine(const std::string& line);
  std::string ReadLine();

  void ExpectRunning() const;
  // Of all its threads, in user space and in the kernel.
  std::chrono::nanoseconds CpuTime() const;
  uint64_t PeakResidentBytes() const;

 private:
  std::string name_;
  pid_t pid_ = 0;
  std::FILE* input_ = nullptr;
  std::FILE* output_ = nullptr;
};

}  // namespace ualink::bench

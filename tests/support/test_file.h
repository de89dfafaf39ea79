// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

namespace ualink {

// For tests: a file with some text in it, while this object lives.
class TestFile {
 public:
  explicit TestFile(const std::string& text) : path_(testing::TempDir() + "ualink-XXXXXX") {
    close(mkstemp(path_.data()));
    std::ofstream(path_, std::ios::binary) << text;
  }
  TestFile(const TestFile&) = delete;
  ~TestFile() { std::remove(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <ualink/ualink.hpp>

namespace ualink::perf {

// What an operator can do about it, to end a sentence with. May be empty.
const char* NextStep(const Error& error);

// A device whose failures say what an operator can do about them.
struct Accelerator {
  // `if_absent` ends the error for one that this machine lacks.
  explicit Accelerator(const std::string& id_or_path, const char* if_absent = "");

  Window Export(size_t length, uint32_t rights = UALINK_RIGHTS_ALL) const;
  Import Open(Handle handle, double timeout_seconds = 0) const;

  std::string name;
  Device device;
};

}  // namespace ualink::perf

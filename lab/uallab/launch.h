// SPDX-License-Identifier: Apache-2.0
// Starts users' programs on the lab's nodes: `uallab on` and `uallab mpirun`.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sim/rack.h"

namespace ualink::lab {

class Launcher {
 public:
  // Adds the two commands.
  explicit Launcher(CLI::App& app);

  bool WasChosen() const { return on_->parsed() || mpirun_->parsed(); }
  // Becomes the program, and so returns only a failure.
  absl::Status Run(const Rack& rack) const;

 private:
  absl::Status RunOnNode(const Rack& rack) const;
  absl::Status RunMpi(const Rack& rack) const;

  CLI::App* on_;
  CLI::App* mpirun_;
  std::string accelerators_;
};

}  // namespace ualink::lab

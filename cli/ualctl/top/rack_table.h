// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <span>
#include <string>
#include <vector>

#include "cli/ualctl/command.h"
#include "cli/ualctl/top/frame.h"
#include "cli/ualctl/top/sampler.h"

// `top --all-contexts`: a row for each rack, where `top` has a grid of links.
namespace ualink::ctl {

// One rack's row, once.
Result PrintRackSummary(Context& context);

// The live screen. Racks in trouble come first, because the rest may be out of sight.
class RackTable {
 public:
  // `samplers` has one for each rack.
  RackTable(std::span<const Target> racks, std::list<Sampler>& samplers);

  // As DrawTop.
  std::vector<std::string> Draw(const std::string& time, TopView& view);
  // As last drawn.
  bool has_silent_rack() const { return silent_ > 0; }

 private:
  // A sample is summed up once, however often it is drawn.
  struct Entry {
    std::string name;
    Sampler* sampler;
    std::shared_ptr<const Fabric> fabric;
    Row row;
  };

  std::vector<Entry> entries_;
  size_t silent_ = 0;
};

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "daemon/manager/switch_driver.h"

namespace ualink {

// A SwitchDialer for any gNMI target with the OpenConfig models.
std::unique_ptr<SwitchDriver> DialOpenConfig(const std::string& address, Term term, bool claim,
                                             SwitchListener& listener);

namespace openconfig {

struct Timing {
  // A switch that has been quiet this long is asked whether it is still there.
  std::chrono::milliseconds probe_after{5'000};
  // It is lost if it then says nothing at all for this long.
  std::chrono::milliseconds answer_within{15'000};
  // For a Set, and for reading the whole state.
  std::chrono::milliseconds work_within{120'000};
  std::chrono::milliseconds first_retry{100};
  std::chrono::milliseconds longest_retry{2'000};
};

std::unique_ptr<SwitchDriver> Dial(const std::string& address, Term term, bool claim,
                                   SwitchListener& listener, const Timing& timing);

}  // namespace openconfig
}  // namespace ualink

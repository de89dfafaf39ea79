// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/settings.h"

#include <charconv>

#include "lib/libfabric/errors.h"
#include "lib/libfabric/protocol.h"

namespace ualink::ofi {
namespace {

fi_provider* settings_owner;

// libfabric's own parser takes any text for a number.
std::optional<size_t> ReadNumber(const char* name, size_t least, size_t most) {
  char* text = nullptr;
  if (fi_param_get_str(settings_owner, name, &text) != 0 || !*text) return std::nullopt;
  size_t value = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), value);
  if (error == std::errc() && !*end && value >= least && value <= most) return value;
  Complain(std::string("FI_UALINK_") + name + " is \"" + text + "\"; give a number from " +
           std::to_string(least) + " to " + std::to_string(most));
  throw Error(-EINVAL);
}

}  // namespace

void DefineSettings(fi_provider& provider) {
  settings_owner = &provider;
  const Settings defaults;
  fi_param_define(&provider, "ACCEL", FI_PARAM_STRING,
                  "The ID of the accelerator to use (default: offer each that is in a vPod)");
  fi_param_define(&provider, "PEERS", FI_PARAM_STRING,
                  "How many peers may send to an endpoint; each takes 32 KiB (default: %zu)",
                  defaults.peers);
  fi_param_define(&provider, "UNEXPECTED_BYTES", FI_PARAM_STRING,
                  "Memory for an endpoint's unexpected messages; past it senders wait "
                  "(default: %zu)",
                  defaults.unexpected_bytes);
}

Settings ReadSettings() {
  const Settings defaults;
  return {
      .accelerator = ReadNumber("ACCEL", 0, UALINK_MAX_ACCELS - 1),
      .peers = ReadNumber("PEERS", 1, kMaxPeers).value_or(defaults.peers),
      .unexpected_bytes =
          ReadNumber("UNEXPECTED_BYTES", 0, UALINK_MAX_LENGTH).value_or(defaults.unexpected_bytes),
  };
}

}  // namespace ualink::ofi

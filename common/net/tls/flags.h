// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "common/base/flags.h"
#include "common/net/tls/transport.h"

namespace ualink::tls {

inline void AddFlags(CLI::App& app, TransportFlags& flags) {
  auto* tls =
      app.add_option("--tls", flags.tls,
                     fmt::format("Has ca.crt, tls.crt and tls.key; also from {}", kDaemonVariable))
          ->type_name("DIR");
  app.add_flag("--insecure", flags.insecure, "Use TCP in plain text, and authenticate nobody")
      ->excludes(tls);
}

}  // namespace ualink::tls

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>
#include <optional>

#include "common/base/text.h"

namespace ualink {

// Gives an exit status if the program should end: 0 after --help or --version, 2 after a mistake.
inline std::optional<int> ParseFlags(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& mistake) {
    fmt::print(stderr, "{0}: {1}; see {0} --help\n", app.get_name(), Printable(mistake.what()));
    return 2;
  }
}

}  // namespace ualink

# SPDX-License-Identifier: Apache-2.0
ual_library(ual_sonic
  SOURCES database.cc dialect.cc reports.cc state.cc steps.cc token.cc
  DEPS ual_switch_connection proto_sonic_jwt Threads::Threads)
# These wait for the switch, and gain little from the optimiser.
target_compile_options(ual_sonic PRIVATE -O1)

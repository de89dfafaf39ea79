# SPDX-License-Identifier: Apache-2.0
pkg_check_modules(cgraph REQUIRED IMPORTED_TARGET libcgraph)
find_library(CSV_LIBRARY csv REQUIRED)

ual_library(ualctl_cabling
  SOURCES check.cc csv_header.cc csv_plan.cc dot_plan.cc findings.cc plan.cc
  DEPS ualctl_topology PkgConfig::cgraph ${CSV_LIBRARY})

target_sources(ualctl_commands PRIVATE assume_command.cc command.cc)
target_link_libraries(ualctl_commands PUBLIC ualctl_cabling)

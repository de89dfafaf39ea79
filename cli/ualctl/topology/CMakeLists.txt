# SPDX-License-Identifier: Apache-2.0
ual_library(ualctl_topology
  SOURCES canvas.cc dot.cc grid.cc slurm.cc svg.cc words.cc
  DEPS ualctl_core ual_scheduler_names)

target_sources(ualctl_commands PRIVATE command.cc fetch.cc)
target_link_libraries(ualctl_commands PUBLIC ualctl_topology proto_telemetry)

# SPDX-License-Identifier: Apache-2.0
ual_library(ualctl_top SOURCES frame.cc line.cc screen.cc DEPS ualctl_topology)

target_sources(ualctl_commands PRIVATE command.cc)
target_link_libraries(ualctl_commands PUBLIC ualctl_top)

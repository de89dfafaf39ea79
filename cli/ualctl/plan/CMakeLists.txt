# SPDX-License-Identifier: Apache-2.0
ual_library(ualctl_sizing SOURCES sizing.cc DEPS ualctl_core)

target_sources(ualctl_commands PRIVATE command.cc)
target_link_libraries(ualctl_commands PUBLIC ualctl_sizing)

# SPDX-License-Identifier: Apache-2.0
target_sources(ualctl_commands PRIVATE command.cc)
target_link_libraries(ualctl_commands PUBLIC ual_authority)

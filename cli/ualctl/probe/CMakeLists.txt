# SPDX-License-Identifier: Apache-2.0
target_sources(ualctl_commands PRIVATE counters_command.cc probe_commands.cc)
target_link_libraries(ualctl_commands PUBLIC proto_telemetry)

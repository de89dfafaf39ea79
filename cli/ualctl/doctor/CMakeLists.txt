# SPDX-License-Identifier: Apache-2.0
target_sources(ualctl_commands PRIVATE
  accept_command.cc acceptance.cc bundle.cc bundle_command.cc doctor_command.cc interruption.cc
  local.cc report.cc trial_vpod.cc)

# It reads every byte of every log.
ual_library(ualctl_redaction SOURCES redaction.cc DEPS ual_text nlohmann_json::nlohmann_json)
target_link_libraries(ualctl_commands PUBLIC proto_doctor proto_telemetry ualctl_redaction)

# SPDX-License-Identifier: Apache-2.0
# Objects, not an archive: nothing refers to a family of commands, so the linker would drop it.
function(ualctl_objects name)
  add_library(${name} OBJECT)
  ual_sources(${name} ${ARGN} LIGHT)
  target_link_libraries(ualctl_commands INTERFACE ${name} $<TARGET_OBJECTS:${name}>)
endfunction()

add_library(ualctl_commands INTERFACE)
ualctl_objects(ualctl_core FOLDERS ualctl
  DEPS proto_fabric proto_history proto_telemetry ual_contexts ual_domain ual_rpc_client ual_yaml CLI11::CLI11
       nlohmann_json::nlohmann_json)
# These three write 80 MB for one list of the largest rack.
set_source_files_properties(ualctl/json_list.cc ualctl/json_writer.cc ualctl/messages.cc
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Sanitize>>:-O2>)
ualctl_objects(ualctl_doctor FOLDERS ualctl/doctor DEPS ualctl_core proto_doctor proto_telemetry)
ualctl_objects(ualctl_roll FOLDERS ualctl/roll DEPS ualctl_core proto_telemetry)
ualctl_objects(ualctl_switch_check FOLDERS ualctl/switch_check DEPS ualctl_core ual_switch_dialects)
ualctl_objects(ualctl_tools FOLDERS ualctl/pki ualctl/plan ualctl/probe
  DEPS ualctl_core proto_pki proto_telemetry)
ualctl_objects(ualctl_views FOLDERS ualctl/cabling ualctl/top ualctl/topology
  DEPS ualctl_core proto_telemetry PkgConfig::cgraph ${CSV_LIBRARY})
ual_program(ualctl SOURCES ualctl/main.cc DEPS ualctl_commands LIGHT)
ual_test(ualctl_test SOURCES ualctl/ualctl_test.cc ualctl/time_span_test.cc DEPS ualctl_commands)

ual_library(ual_verifier SOURCES ualperf/verifier.cc DEPS ualink fmt::fmt)
ual_library(ual_perf
  SOURCES ualperf/allreduce.cc ualperf/channel.cc ualperf/probe.cc ualperf/rate.cc
          ualperf/remote.cc ualperf/serve.cc ualperf/session.cc ualperf/signals.cc
          ualperf/verify.cc
  DEPS ual_base ual_perf_rank ual_verifier Threads::Threads)
ual_program(ualperf SOURCES ualperf/main.cc ualperf/report.cc
  DEPS ual_perf CLI11::CLI11 nlohmann_json::nlohmann_json LIGHT)
ual_test(ualperf_test SOURCES ualperf/verifier_test.cc DEPS ual_verifier)

# SPDX-License-Identifier: Apache-2.0
ual_library(ual_node_telemetry
  SOURCES sampler.cc task_runner.cc telemetry_part.cc
  DEPS ual_common ual_genl ual_measurement grpc_node_telemetry proto_node proto_store)
set_source_files_properties(telemetry_part.cc PROPERTIES COMPILE_OPTIONS -O0)

ual_test(node_telemetry_test SOURCES task_runner_test.cc DEPS ual_node_telemetry)

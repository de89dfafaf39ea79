# SPDX-License-Identifier: Apache-2.0
# Arguments and output: everything that needs neither gRPC nor the API's messages.
ual_library(ualctl_core
  SOURCES arguments.cc cells.cc command_line.cc objects.cc printer.cc table.cc
  DEPS ual_common ual_id_list CLI11::CLI11 nlohmann_json::nlohmann_json)

ual_program(ualctl
  SOURCES client.cc commands.cc main.cc messages.cc
  DEPS ualctl_core proto_fabric PkgConfig::grpc)

ual_test(ualctl_test
  SOURCES ualctl_test.cc ${PROJECT_SOURCE_DIR}/daemon/fabric/id_list_test.cc
  DEPS ualctl_core)

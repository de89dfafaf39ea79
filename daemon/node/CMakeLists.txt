# SPDX-License-Identifier: Apache-2.0
ual_library(ual_driver
  SOURCES ualink/driver.cc ualink/genl_socket.cc
  DEPS ual_text ualink_uapi PkgConfig::nl_genl)

ual_library(ual_node
  SOURCES agent.cc config.cc reporter.cc ualink/translate.cc ualink/ualink_backend.cc
  DEPS grpc_node ual_driver ual_lldp ual_yaml)

ual_program(ualnoded SOURCES main.cc DEPS ual_node CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

ual_test(node_test SOURCES node_test.cc DEPS ual_node)

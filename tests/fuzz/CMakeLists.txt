# SPDX-License-Identifier: Apache-2.0
ual_program(ualfuzz
  SOURCES main.cc message_targets.cc text_targets.cc
          ${PROJECT_SOURCE_DIR}/daemon/sim/ualsim/node_messages.cc
          ${PROJECT_SOURCE_DIR}/daemon/switch/config.cc
  DEPS ualctl_cabling ualctl_core ual_gnmi ual_limits ual_manager_services ual_node
       ual_simulated_rack)
target_compile_options(ualfuzz PRIVATE -O0)

add_test(NAME fuzz_parsers
  COMMAND ${PROJECT_SOURCE_DIR}/tests/lab/run ${CMAKE_CURRENT_SOURCE_DIR}/parsers_test.sh)
set_tests_properties(fuzz_parsers PROPERTIES
  TIMEOUT 600
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

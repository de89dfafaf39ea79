# SPDX-License-Identifier: Apache-2.0
ual_program(ualfuzz
  SOURCES main.cc message_targets.cc text_targets.cc
          ${PROJECT_SOURCE_DIR}/daemon/sim/ualsim/node_messages.cc
          ${PROJECT_SOURCE_DIR}/daemon/switch/config.cc
  DEPS ualctl_cabling ualctl_core ual_gnmi ual_limits ual_manager_services ual_node
       ual_simulated_rack)
target_compile_options(ualfuzz PRIVATE -O0)

ual_shell_tests(fuzz)

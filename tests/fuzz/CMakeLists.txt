# SPDX-License-Identifier: Apache-2.0
ual_program(ualfuzz SOURCES main.cc FOLDERS .
  DEPS ualctl_commands ual_manager ual_node ual_served_sim LIGHT)

ual_shell_tests(fuzz)

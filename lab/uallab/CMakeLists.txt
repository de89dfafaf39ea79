# SPDX-License-Identifier: Apache-2.0
ual_library(ual_lab_process SOURCES process.cc DEPS ual_base LIGHT)
ual_program(uallab SOURCES bring_up.cc cables.cc faults.cc host.cc launch.cc main.cc parts.cc
    spares.cc
  DEPS ual_driver ual_lab_process ual_lldp ual_sim ual_tls CLI11::CLI11 LIGHT)

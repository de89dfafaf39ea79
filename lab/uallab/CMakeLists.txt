# SPDX-License-Identifier: Apache-2.0
ual_library(ual_lab_process SOURCES process.cc DEPS ual_text)

ual_program(uallab
  SOURCES bring_up.cc cables.cc faults.cc host.cc main.cc parts.cc spares.cc
  DEPS ual_authority ual_driver ual_lab_process ual_lldp ual_rack CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

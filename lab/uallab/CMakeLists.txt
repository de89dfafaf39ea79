# SPDX-License-Identifier: Apache-2.0
ual_program(uallab SOURCES main.cc FOLDERS .
  DEPS ual_driver ual_lldp ual_sim ual_tls CLI11::CLI11 LIGHT)

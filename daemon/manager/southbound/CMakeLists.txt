# SPDX-License-Identifier: Apache-2.0
ual_library(ual_southbound FOLDERS . DEPS ual_switch_dialects)

ual_test(switch_driver_test
  SOURCES contract_test.cc makers_test.cc openconfig_test.cc sonic_test.cc
  DEPS ual_southbound ual_switch)

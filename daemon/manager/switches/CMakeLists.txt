# SPDX-License-Identifier: Apache-2.0
ual_library(ual_switch_access SOURCES access.cc DEPS ual_config_keys)

# What each dialect builds on.
ual_library(ual_switch_connection SOURCES connection.cc DEPS ual_channel ual_gnmi grpc_gnmi)

ual_library(ual_switch_driver
  SOURCES dialect.cc driver.cc session.cc
  DEPS ual_openconfig ual_sonic ual_switch_access Threads::Threads)

ual_test(switch_driver_test
  SOURCES contract_test.cc ../openconfig/dialect_test.cc ../sonic/dialect_test.cc
  DEPS ual_switch_driver ual_switch)

# SPDX-License-Identifier: Apache-2.0
ual_library(ual_openconfig
  SOURCES connection.cc driver.cc mirror.cc requests.cc
  DEPS ual_channel ual_gnmi grpc_gnmi Threads::Threads)

ual_test(openconfig_test SOURCES driver_test.cc DEPS ual_openconfig ual_switch)

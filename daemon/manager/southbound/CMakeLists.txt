# SPDX-License-Identifier: Apache-2.0
ual_library(ual_southbound FOLDERS . gnmi openconfig sonic
  DEPS grpc_gnmi proto_sonic_jwt ual_config_keys ual_domain ual_gnmi ual_rpc_client)

ual_test(switch_driver_test
  SOURCES contract_test.cc openconfig/dialect_test.cc sonic/dialect_test.cc
  DEPS ual_southbound ual_switch)

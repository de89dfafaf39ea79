# SPDX-License-Identifier: Apache-2.0
ual_library(ual_switch_dialects FOLDERS . gnmi openconfig sonic
  DEPS grpc_gnmi proto_sonic_jwt ual_config_keys ual_domain ual_gnmi ual_rpc_client)

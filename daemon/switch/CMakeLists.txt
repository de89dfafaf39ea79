# SPDX-License-Identifier: Apache-2.0
# A gNMI target over any Bridge.
ual_library(ual_switch
  SOURCES change.cc config.cc feed.cc memory_bridge.cc model.cc plan.cc requests.cc saved_state.cc
          server.cc subscription.cc switch.cc
  DEPS ual_config_keys ual_domain ual_gnmi ual_rpc_server grpc_gnmi grpc_pki)

pkg_check_modules(isal REQUIRED IMPORTED_TARGET GLOBAL libisal)
ual_library(ual_engine SOURCES reduction/engine.cc reduction/frames.cc
  DEPS ual_arithmetic ual_domain PkgConfig::isal LIGHT)
ual_test(engine_test SOURCES reduction/engine_test.cc DEPS ual_engine)

ual_program(ualswitchd
  SOURCES bridge_netlink.cc engine_port.cc linux_bridge.cc main.cc marks.cc
          route_socket.cc
  DEPS ual_engine ual_switch ual_lldp CLI11::CLI11 PkgConfig::bpf PkgConfig::nl
  LIGHT)
ual_embed_bpf(ualswitchd marks)

ual_test(switch_test SOURCES switch_test.cc DEPS ual_switch)

# SPDX-License-Identifier: Apache-2.0
ual_library(ual_tls FOLDERS tls DEPS ual_base OpenSSL::SSL LIGHT)
ual_library(ual_config_keys SOURCES config_keys.cc DEPS ual_tls ual_yaml LIGHT)
ual_library(ual_lldp FOLDERS lldp DEPS ual_base ual_domain PkgConfig::lldpctl Threads::Threads)
ual_library(ual_node_codec SOURCES node_codec.cc DEPS ual_domain proto_node proto_store)

ual_library(ual_rpc_client
  SOURCES rpc/channel.cc rpc/manager_list.cc rpc/workarounds/tunnel.cc
  DEPS ual_tls grpc_election)
ual_library(ual_rpc_server
  SOURCES rpc/acceptor.cc rpc/authorizer.cc rpc/caller.cc rpc/client_quota.cc
          rpc/guard.cc rpc/listener.cc rpc/loopback.cc rpc/rules.cc rpc/server.cc
          rpc/workarounds/frame_meter.cc rpc/workarounds/wrapped_service.cc
  DEPS ual_rpc_client grpc_reflection protobuf::libprotobuf PkgConfig::acl)
ual_test(server_test SOURCES rpc/server_test.cc DEPS ual_rpc_server grpc_gnmi)

ual_library(ual_contexts SOURCES contexts.cc DEPS ual_rpc_client ual_yaml LIGHT)

add_subdirectory(gnmi)
add_subdirectory(switches)

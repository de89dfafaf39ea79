# SPDX-License-Identifier: Apache-2.0
ual_library(ual_channel SOURCES channel.cc DEPS ual_tls PkgConfig::grpc)

ual_library(ual_manager_list SOURCES manager_list.cc DEPS grpc_election ual_common)

ual_library(ual_limits SOURCES account.cc frame_meter.cc rules.cc DEPS ual_text)

ual_library(ual_server
  SOURCES acceptor.cc caller.cc gate.cc guard.cc listener.cc loopback.cc server.cc
  DEPS ual_limits ual_tls grpc_reflection protobuf::libprotobuf PkgConfig::acl)

ual_test(server_test SOURCES server_test.cc DEPS ual_server grpc_gnmi)

# SPDX-License-Identifier: Apache-2.0
# The lab and the tests' tools speak to the driver too.
ual_library(ual_driver SOURCES agent/genl_socket.cc ualink/driver.cc
  DEPS ual_domain ualink_uapi PkgConfig::nl_genl)

ual_library(ual_node
  SOURCES agent/agent.cc agent/bus_objects.cc agent/config.cc agent/installed_module.cc
          agent/node_bus.cc agent/port_settings.cc agent/reporter.cc agent/shutdown_lock.cc
          observing.cc ualink/ethtool.cc ualink/instruments.cc ualink/transceiver.cc
          ualink/translate.cc ualink/ualink_backend.cc
  FOLDERS scheduler telemetry
  DEPS grpc_node grpc_node_telemetry proto_store ual_perf_rank ual_config_keys ual_driver ual_lldp
       ual_rpc_client nlohmann_json::nlohmann_json PkgConfig::kmod
  LIGHT)
ual_library(ual_node_amd FOLDERS amd DEPS ual_node ZLIB::ZLIB LIGHT)
ual_program(ualnoded SOURCES main.cc DEPS ual_node_amd CLI11::CLI11 LIGHT)

ual_test(node_test SOURCES node_test.cc agent/background_timer_test.cc amd/amd_test.cc
  telemetry/task_runner_test.cc
  DEPS ual_node_amd)
ual_test(agent_test SOURCES agent/agent_test.cc DEPS ual_node ual_rpc_server)

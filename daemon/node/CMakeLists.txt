# SPDX-License-Identifier: Apache-2.0
ual_library(ual_genl SOURCES genl_socket.cc DEPS ual_id_bitmap PkgConfig::nl_genl)
ual_library(ual_port_settings SOURCES port_settings.cc DEPS proto_node ual_id_bitmap)
ual_library(ual_driver SOURCES ualink/driver.cc DEPS ual_genl ualink_uapi)

ual_library(ual_node
  SOURCES agent.cc bus_objects.cc config.cc installed_module.cc node_bus.cc observing.cc
          reporter.cc shutdown_lock.cc ualink/instruments.cc ualink/translate.cc
          ualink/ualink_backend.cc
  DEPS grpc_node proto_store ual_channel ual_config_keys ual_driver ual_lldp ual_manager_list ual_ring
       ual_port_settings PkgConfig::kmod)

add_subdirectory(amd)
add_subdirectory(telemetry)

ual_program(ualnoded SOURCES main.cc
  DEPS ual_node ual_node_amd ual_node_telemetry ual_scheduler CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

ual_test(node_test SOURCES node_test.cc DEPS ual_node)
ual_test(agent_test SOURCES agent_test.cc DEPS ual_node ual_server)

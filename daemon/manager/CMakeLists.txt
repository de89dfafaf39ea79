# SPDX-License-Identifier: Apache-2.0
ual_library(ual_manager
  SOURCES config.cc event_journal.cc manager.cc prefix.cc receipts.cc tenant_config.cc
  DEPS ual_config_keys ual_etcd ual_fabric ual_host_list ual_store ual_switch_access OpenSSL::Crypto Threads::Threads)

ual_library(ual_manager_services
  SOURCES api_changes.cc api_events.cc api_messages.cc
          api_queries.cc fabric_service.cc node_codec.cc node_service.cc
  DEPS ual_manager grpc_fabric grpc_node ual_id_bitmap ual_server OpenSSL::Crypto)

ual_program(ualfmd
  SOURCES main.cc office.cc office_services.cc office_vitals.cc tenure.cc
  DEPS grpc_election ual_channel ual_doctor_service ual_manager_services ual_switch_driver ual_simulator
       ual_telemetry CLI11::CLI11)

ual_test(manager_test SOURCES manager_test.cc DEPS ual_manager_services)

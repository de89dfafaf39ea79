# SPDX-License-Identifier: Apache-2.0
ual_library(ual_core FOLDERS store core
  DEPS ual_base ual_fabric proto_store OpenSSL::Crypto SQLite::SQLite3 Threads::Threads ZLIB::ZLIB)
find_package(CURL REQUIRED)
ual_library(ual_etcd FOLDERS store/etcd
  DEPS grpc_etcd proto_etcd_values ual_rpc_client ual_core CURL::libcurl LIGHT)

add_subdirectory(southbound)
ual_library(ual_api FOLDERS api southbound/node
  DEPS grpc_fabric grpc_node ual_node_codec ual_rpc_server ual_core)
ual_library(ual_telemetry FOLDERS telemetry
  DEPS grpc_node_telemetry grpc_telemetry ual_api ual_southbound PkgConfig::prometheus)
ual_library(ual_doctor FOLDERS doctor doctor/checks doctor/analysis DEPS grpc_doctor ual_telemetry)
ual_library(ual_history FOLDERS history DEPS grpc_history ual_telemetry)

ual_library(ual_manager FOLDERS . ha pki simulated
  DEPS grpc_election grpc_pki ual_doctor ual_etcd ual_history ual_sim LIGHT)
ual_program(ualfmd SOURCES main.cc DEPS ual_manager CLI11::CLI11 LIGHT)

ual_test(manager_test
  SOURCES manager_test.cc history/history_test.cc store/store_test.cc telemetry/measurement_test.cc
  DEPS ual_manager)
ual_test(doctor_test SOURCES doctor/doctor_test.cc DEPS ual_observed_rack)
ual_test(findings_test SOURCES doctor/findings_test.cc DEPS ual_observed_rack)

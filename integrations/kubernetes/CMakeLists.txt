# SPDX-License-Identifier: Apache-2.0
find_package(CURL REQUIRED)
ual_program(ualdra SOURCES main.cc FOLDERS api controller node
  DEPS grpc_dra grpc_fabric grpc_plugin_registration ual_config_keys ual_contexts ual_domain ual_rpc_client
       CLI11::CLI11 CURL::libcurl nlohmann_json::nlohmann_json
  LIGHT)

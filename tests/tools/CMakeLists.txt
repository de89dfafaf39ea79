# SPDX-License-Identifier: Apache-2.0
ual_program(ualcfg
  SOURCES ualcfg.cc ualcfg_json.cc
  DEPS ual_common ual_driver ual_id_list ual_lab_process CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(ualcfg PRIVATE -O0)

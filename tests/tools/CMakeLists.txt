# SPDX-License-Identifier: Apache-2.0
ual_program(ualcfg FOLDERS .
  DEPS ual_base ual_driver CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto LIGHT)

# SPDX-License-Identifier: Apache-2.0
ual_library(ual_sim FOLDERS . DEPS ual_domain ual_yaml)
ual_test(rack_test SOURCES rack_test.cc DEPS ual_sim)

ual_library(ual_served_sim FOLDERS ualsim DEPS grpc_node ual_node_codec ual_sim ual_switch)
ual_program(ualsim SOURCES ualsim/main.cc DEPS ual_served_sim CLI11::CLI11 LIGHT)

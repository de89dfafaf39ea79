# SPDX-License-Identifier: Apache-2.0
ual_library(ual_knock SOURCES knock.cc DEPS ual_common)

ual_program(ualsim
  SOURCES commands.cc main.cc node_agents.cc node_messages.cc served_rack.cc switch_agent.cc
  DEPS ual_authority ual_channel ual_knock ual_manager_list ual_manager_services ual_simulated_rack
       ual_switch CLI11::CLI11)

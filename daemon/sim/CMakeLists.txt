# SPDX-License-Identifier: Apache-2.0
ual_library(ual_rack SOURCES rack.cc DEPS ual_yaml)
ual_library(ual_simulated_rack SOURCES simulated_rack.cc DEPS ual_rack)
ual_library(ual_simulator SOURCES simulator.cc DEPS ual_manager ual_simulated_rack)
add_subdirectory(ualsim)

if(BUILD_TESTING)
  ual_library(ual_testbed SOURCES invariants.cc paths.cc seat.cc testbed.cc DEPS ual_fabric ual_simulated_rack)
endif()
ual_test(simulation_test SOURCES simulation_test.cc DEPS ual_testbed)

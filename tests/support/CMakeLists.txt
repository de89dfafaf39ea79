# SPDX-License-Identifier: Apache-2.0
ual_library(ual_testbed SOURCES invariants.cc paths.cc sim_manager.cc testbed.cc
  DEPS ual_fabric ual_sim)
ual_library(ual_observed_rack SOURCES observed_rack.cc signal_model.cc DEPS ual_doctor ual_testbed)
ual_library(ual_lab_accelerator SOURCES lab_accelerator.cc DEPS ualink ual_base ual_driver LIGHT)

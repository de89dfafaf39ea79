# SPDX-License-Identifier: Apache-2.0
ual_library(ual_verifier SOURCES verifier.cc DEPS ualink fmt::fmt)
ual_library(ual_ring SOURCES accelerator.cc ring.cc DEPS ualink fmt::fmt)

ual_program(ualperf
  SOURCES allreduce.cc main.cc probe.cc rate.cc report.cc session.cc signals.cc verify.cc
  DEPS ual_ring ual_verifier ual_common CLI11::CLI11 nlohmann_json::nlohmann_json
    Threads::Threads)
# These run once, and their headers take the optimiser longer than all the rest.
set_source_files_properties(main.cc report.cc PROPERTIES COMPILE_OPTIONS -O0)

ual_test(ualperf_test SOURCES verifier_test.cc DEPS ual_verifier)

# SPDX-License-Identifier: Apache-2.0
ual_library(ual_measurement
  SOURCES link_window.cc measurement.cc probe_schedule.cc
  DEPS fmt::fmt)

ual_library(ual_telemetry_hub SOURCES hub.cc DEPS ual_measurement)

ual_library(ual_telemetry
  SOURCES all_reduce.cc link_counters.cc metrics.cc metrics_server.cc node_streams.cc ping.cc
          simulated.cc switch_counters.cc telemetry.cc vpod_checks.cc
  DEPS grpc_node_telemetry grpc_telemetry ual_manager_services ual_switch_driver ual_simulator
       ual_telemetry_hub PkgConfig::prometheus)
# These wait for nodes, and gain little from the optimiser.
set_source_files_properties(all_reduce.cc ping.cc telemetry.cc vpod_checks.cc
  PROPERTIES COMPILE_OPTIONS -O1)

ual_test(measurement_test SOURCES measurement_test.cc DEPS ual_telemetry_hub)
ual_test(probe_schedule_test SOURCES probe_schedule_test.cc DEPS ual_measurement)

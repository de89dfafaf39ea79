# SPDX-License-Identifier: Apache-2.0
ual_library(ual_measurement
  SOURCES link_window.cc measurement.cc probe_schedule.cc
  DEPS fmt::fmt)

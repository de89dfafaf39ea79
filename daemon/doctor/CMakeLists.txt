# SPDX-License-Identifier: Apache-2.0
ual_library(ual_doctor
  SOURCES chart.cc cover.cc devices.cc doctor.cc examination.cc load.cc loss.cc miscabling.cc
          outages.cc pattern.cc phrases.cc readings.cc settings.cc silence.cc trials.cc wording.cc
  DEPS ual_fabric ual_measurement)

ual_library(ual_doctor_service SOURCES service.cc DEPS grpc_doctor ual_doctor ual_telemetry_hub)
target_compile_options(ual_doctor_service PRIVATE -O1)

ual_test(doctor_test SOURCES doctor_test.cc DEPS ual_observed_rack)

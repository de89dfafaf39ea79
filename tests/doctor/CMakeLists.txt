# SPDX-License-Identifier: Apache-2.0
ual_program(doctor_accuracy SOURCES accuracy.cc ageing.cc faults.cc scenario.cc
  DEPS ual_observed_rack LIGHT)
set_target_properties(doctor_accuracy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME doctor_accuracy COMMAND doctor_accuracy 1 60 6 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(doctor_accuracy PROPERTIES TIMEOUT 900)

ual_shell_tests(cli _test)

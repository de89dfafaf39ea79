# SPDX-License-Identifier: Apache-2.0
ual_library(ual_observed_rack SOURCES observed_rack.cc DEPS ual_doctor ual_testbed)

ual_program(doctor_accuracy SOURCES accuracy.cc faults.cc scenario.cc DEPS ual_observed_rack)
# Nearly all of its time goes into the library.
target_compile_options(doctor_accuracy PRIVATE -O0)
set_target_properties(doctor_accuracy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME doctor_accuracy COMMAND doctor_accuracy 1 60 6 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(doctor_accuracy PROPERTIES TIMEOUT 900)

ual_shell_tests(cli _test)

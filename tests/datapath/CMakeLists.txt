# SPDX-License-Identifier: Apache-2.0
ual_library(ual_lab_accelerator SOURCES lab_accelerator.cc DEPS ualink ual_driver ual_lab_process)
ual_library(ual_test_frame SOURCES frame.cc DEPS OpenSSL::Crypto)
ual_library(ual_test_tap SOURCES liar.cc tap.cc DEPS ual_lab_accelerator ual_test_frame)

# Not a ual_test: it needs the lab, where tests/lab/datapath runs it.
ual_program(datapath_test
  SOURCES fabric.cc frames_test.cc fuzz_test.cc ioctl_test.cc lifetime_test.cc limits_test.cc
    operations_test.cc paths_test.cc
  DEPS ual_test_tap ual_verifier GTest::gtest_main)
target_compile_options(datapath_test PRIVATE -O0)

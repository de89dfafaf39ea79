# SPDX-License-Identifier: Apache-2.0
ual_library(ual_test_frame SOURCES frame.cc udp.cc DEPS OpenSSL::Crypto ualink_uapi LIGHT)

# Not a ual_test: it needs the lab, where tests/lab/datapath runs it.
ual_program(datapath_test
  SOURCES fabric.cc frames_test.cc fuzz_test.cc ioctl_test.cc lifetime_test.cc limits_test.cc
    operations_test.cc paths_test.cc rogue_peer.cc tap.cc wire_test.cc
  DEPS ual_lab_accelerator ual_lab_process ual_test_frame ual_verifier GTest::gtest_main
  LIGHT)

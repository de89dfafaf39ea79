# SPDX-License-Identifier: Apache-2.0
# Not a ual_test: it needs the lab, where tests/lab/collectives runs it.
ual_program(collectives_test SOURCES failures_test.cc messages_test.cc reference_test.cc
  DEPS ualink GTest::gmock GTest::gtest_main Threads::Threads)

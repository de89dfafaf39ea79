# SPDX-License-Identifier: Apache-2.0
# Not a ual_test: it needs the lab, where tests/lab/mpi runs it.
ual_program(fabric_test SOURCES messages_test.cc one_sided_test.cc peers_test.cc
  DEPS ualink PkgConfig::libfabric GTest::gtest_main LIGHT)
add_dependencies(fabric_test ualink-fi)

add_executable(mpi_check ../lab/mpi/check.c)
target_link_libraries(mpi_check PRIVATE PkgConfig::mpi)

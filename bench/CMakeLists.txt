# SPDX-License-Identifier: Apache-2.0
if(BUILD_TESTING)
  ual_program(bench_peer_memory SOURCES peer_memory.cc DEPS ual_lab_accelerator Threads::Threads)
endif()

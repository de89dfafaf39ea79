# SPDX-License-Identifier: Apache-2.0
ual_library(ual_arithmetic SOURCES arithmetic.cc DEPS ualink_uapi)
set_target_properties(ual_arithmetic PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_compile_options(ual_arithmetic PRIVATE -fno-exceptions -fno-fast-math -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(ual_arithmetic PRIVATE avx2.cc)
  set_source_files_properties(avx2.cc PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c")
else()
  target_link_libraries(ual_arithmetic PUBLIC m)
endif()

ual_test(arithmetic_test SOURCES arithmetic_test.cc DEPS ual_arithmetic)

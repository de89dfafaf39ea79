# SPDX-License-Identifier: Apache-2.0
ual_library(ual_fabric FOLDERS model discovery plan recovery sync status . DEPS ual_domain)
add_custom_command(TARGET ual_fabric POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:ual_fabric>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_pure.cmake)

file(GLOB stage_tests CONFIGURE_DEPENDS */*_test.cc)
ual_test(reconciler_test SOURCES reconciler_test.cc ${stage_tests} DEPS ual_testbed)
ual_test(simulation_test SOURCES simulation_test.cc DEPS ual_testbed)

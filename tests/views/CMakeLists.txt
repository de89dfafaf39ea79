# SPDX-License-Identifier: Apache-2.0
ual_test(views_test
  SOURCES views_test.cc
  DEPS ualctl_cabling ualctl_sizing ualctl_top ual_scheduler)

file(GLOB suites CONFIGURE_DEPENDS *_test.sh)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  add_test(NAME views_${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/lab/run ${suite})
  set_tests_properties(views_${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

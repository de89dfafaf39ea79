# SPDX-License-Identifier: Apache-2.0
file(GLOB suites CONFIGURE_DEPENDS *_test.sh)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  add_test(NAME cli_${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/lab/run ${suite})
  set_tests_properties(cli_${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

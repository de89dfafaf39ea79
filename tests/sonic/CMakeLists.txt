# SPDX-License-Identifier: Apache-2.0
add_test(NAME sonic_manager
  COMMAND ${PROJECT_SOURCE_DIR}/tests/lab/run ${CMAKE_CURRENT_SOURCE_DIR}/manager_test.sh)
set_tests_properties(sonic_manager PROPERTIES
  TIMEOUT 600
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

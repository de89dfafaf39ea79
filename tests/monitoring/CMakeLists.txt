# SPDX-License-Identifier: Apache-2.0
foreach(name probe prometheus)
  add_test(NAME monitoring_${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/lab/run ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh)
  set_tests_properties(monitoring_${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

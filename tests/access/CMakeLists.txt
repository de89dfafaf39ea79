# SPDX-License-Identifier: Apache-2.0
foreach(name pki tls roles limits)
  add_test(NAME access_${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/lab/run ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh)
  set_tests_properties(access_${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

# SPDX-License-Identifier: Apache-2.0
# The first three take NAME SOURCES file... [DEPS target...].

function(ual_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPS" ${ARGN})
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_DEPS})
endfunction()

function(ual_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_DEPS})
endfunction()

# A GoogleTest program that ctest runs on the host, from the top of the source tree.
function(ual_test name)
  if(NOT BUILD_TESTING)
    return()
  endif()
  ual_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  # Tests are most of the code to compile and gain nothing from the optimiser.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# A command that ctest runs with the programs of this build on PATH.
function(ual_script_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

# Takes PREFIX [SUFFIX]. Each NAME_test.sh of the calling folder becomes the test PREFIX_NAME, with
# the suffix after it.
function(ual_shell_tests prefix)
  file(GLOB suites CONFIGURE_DEPENDS *_test.sh)
  foreach(suite ${suites})
    string(REGEX REPLACE ".*/(.*)_test[.]sh$" "\\1" name ${suite})
    ual_script_test(${prefix}_${name}${ARGN} ${PROJECT_SOURCE_DIR}/tests/lab/run ${suite})
  endforeach()
endfunction()

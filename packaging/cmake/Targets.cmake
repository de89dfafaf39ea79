# SPDX-License-Identifier: Apache-2.0
# The functions up to ual_test take NAME [SOURCES file...] [FOLDERS folder...] [DEPS target...]
# [LIGHT]. A folder stands for its .cc files, less the tests and main.cc. LIGHT is for code that
# mostly waits or runs once, and is optimised only as far as that is quick.

function(ual_sources name)
  cmake_parse_arguments(arg "LIGHT" "" "SOURCES;FOLDERS;DEPS" ${ARGN})
  foreach(folder ${arg_FOLDERS})
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cc)
    list(FILTER found EXCLUDE REGEX "(_test|/main)[.]cc$")
    target_sources(${name} PRIVATE ${found})
  endforeach()
  target_sources(${name} PRIVATE ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_DEPS})
  # A unit includes its sources by absolute paths. With those kept out of __FILE__ and the line
  # tables, ccache gives one checkout's objects to another, and to the build of the packages.
  target_compile_options(${name} PRIVATE -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
  if(arg_LIGHT)
    target_compile_options(${name} PRIVATE ${light_optimisation})
  endif()
endfunction()

function(ual_library name)
  add_library(${name} STATIC)
  ual_sources(${name} ${ARGN})
endfunction()

function(ual_program name)
  add_executable(${name})
  ual_sources(${name} ${ARGN})
endfunction()

# A GoogleTest program that ctest runs on the host, from the top of the source tree.
function(ual_test name)
  if(NOT BUILD_TESTING)
    return()
  endif()
  ual_program(${name} ${ARGN} LIGHT)
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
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

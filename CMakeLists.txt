# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.25)
file(STRINGS VERSION version)
project(ualink VERSION ${version} LANGUAGES C CXX)

include(CTest)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

foreach(part proto lib daemon/common daemon/fabric daemon/store daemon/sim daemon/gnmi
    daemon/manager daemon/manager/openconfig daemon/node daemon/switch cli/ualctl cli/ualperf
    examples bench lab/uallab tests/tools tests/cli tests/datapath tests/lab/switch)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

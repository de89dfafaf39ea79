# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.25)
file(STRINGS VERSION version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(ualink VERSION ${version} LANGUAGES C CXX)

include(CTest)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

foreach(part proto lib daemon/common daemon/tls daemon/rpc daemon/fabric daemon/gnmi daemon/manager
    daemon/manager/openconfig daemon/manager/sonic daemon/manager/switches
    daemon/node daemon/sim daemon/store daemon/switch
    daemon/node/scheduler daemon/telemetry daemon/doctor cli/ualctl
    cli/ualperf examples lab/uallab)
  add_subdirectory(${part})
endforeach()

include(cmake/Install.cmake)

if(BUILD_TESTING)
  foreach(part bench tests/access tests/cli tests/datapath tests/doctor tests/fuzz tests/ha
      tests/lab/switch tests/lab/tenants tests/monitoring tests/sanitize tests/slurm
      tests/sonic tests/tools tests/views)
    add_subdirectory(${part})
  endforeach()
endif()

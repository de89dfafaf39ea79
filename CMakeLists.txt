# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.25)
file(STRINGS VERSION version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(ualink VERSION ${version} LANGUAGES C CXX)

include(CTest)
include(packaging/cmake/Toolchain.cmake)
include(packaging/cmake/Dependencies.cmake)
include(packaging/cmake/Targets.cmake)
include(packaging/cmake/Bpf.cmake)

foreach(part proto common lib daemon/fabric daemon/node daemon/switch sim daemon/manager cli
    integrations/kubernetes examples lab/uallab)
  add_subdirectory(${part})
endforeach()

include(packaging/cmake/Install.cmake)

if(BUILD_TESTING)
  foreach(part bench tests/access tests/cli tests/collectives tests/datapath tests/doctor
      tests/fabric tests/fuzz tests/ha tests/kubernetes tests/lab/switch tests/lab/tenants
      tests/makers tests/model tests/monitoring tests/sanitize tests/slurm tests/sonic tests/support
      tests/tools tests/views)
    add_subdirectory(${part})
  endforeach()
endif()

# SPDX-License-Identifier: Apache-2.0
add_subdirectory(arithmetic)

add_library(ualink SHARED blocking.c device.c import.c inline.c memory.c queue.c text.c wait.c
  collectives/collectives.c collectives/failure.c collectives/group.c collectives/links.c
  collectives/messages.c collectives/schedules.c collectives/steps.c collectives/switches.c)
set_source_files_properties(inline.c PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ualink PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(ualink PUBLIC $<BUILD_INTERFACE:ualink_uapi> PRIVATE ual_arithmetic)
target_compile_definitions(ualink PRIVATE _GNU_SOURCE)
target_compile_options(ualink PRIVATE -fno-semantic-interposition)
target_link_options(ualink PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libualink.map LINKER:--no-undefined)
set_target_properties(ualink PROPERTIES
  LINKER_LANGUAGE C VERSION 1.2.0 SOVERSION 1
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libualink.map)

ual_library(ual_perf_rank FOLDERS perf DEPS ualink fmt::fmt Threads::Threads)

add_subdirectory(libfabric)

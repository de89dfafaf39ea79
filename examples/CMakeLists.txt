# SPDX-License-Identifier: Apache-2.0
add_executable(example_message message.c)
target_link_libraries(example_message PRIVATE ualink)

ual_bpf_object(${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/window.bpf.o window.bpf.c)
add_custom_target(example_window DEPENDS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/window.bpf.o)
add_executable(example_attach_window attach_window.c)
target_link_libraries(example_attach_window PRIVATE PkgConfig::bpf)
add_dependencies(example_attach_window example_window)

# For the lab. The packages need no MPI.
if(BUILD_TESTING)
  pkg_check_modules(mpi REQUIRED IMPORTED_TARGET GLOBAL ompi-c)
  add_executable(example_mpi_allreduce mpi_allreduce.c)
  target_link_libraries(example_mpi_allreduce PRIVATE PkgConfig::mpi)
endif()

# SPDX-License-Identifier: Apache-2.0
add_executable(example_message message.c)
target_link_libraries(example_message PRIVATE ualink)

# For the lab. The packages need no MPI.
if(BUILD_TESTING)
  pkg_check_modules(mpi REQUIRED IMPORTED_TARGET GLOBAL ompi-c)
  add_executable(example_mpi_allreduce mpi_allreduce.c)
  target_link_libraries(example_mpi_allreduce PRIVATE PkgConfig::mpi)
endif()

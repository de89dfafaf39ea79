# SPDX-License-Identifier: Apache-2.0
ual_program(bench_peer_memory SOURCES peer_memory.cc DEPS ual_lab_accelerator Threads::Threads LIGHT)
ual_program(bench_tcp SOURCES tcp.cc DEPS ual_lab_accelerator Threads::Threads LIGHT)
ual_program(bench_manager SOURCES child.cc manager.cc DEPS grpc_fabric ual_base ual_served_sim LIGHT)
ual_program(bench_fill_history SOURCES history.cc DEPS ual_history LIGHT)
ual_program(bench_reduce SOURCES reduce.cc DEPS ual_arithmetic fmt::fmt)
add_executable(bench_mpi mpi.c)
target_link_libraries(bench_mpi PRIVATE PkgConfig::mpi)

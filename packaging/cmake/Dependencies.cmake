# SPDX-License-Identifier: Apache-2.0
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(nl REQUIRED IMPORTED_TARGET libnl-3.0)
pkg_check_modules(nl_genl REQUIRED IMPORTED_TARGET libnl-genl-3.0)
pkg_check_modules(lldpctl REQUIRED IMPORTED_TARGET lldpctl)
pkg_check_modules(acl REQUIRED IMPORTED_TARGET libacl)
pkg_check_modules(bpf REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(cgraph REQUIRED IMPORTED_TARGET libcgraph)
pkg_check_modules(kmod REQUIRED IMPORTED_TARGET libkmod)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
find_library(CSV_LIBRARY csv REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# The reflection plugin registers itself when loaded, so no symbol keeps it in the link.
add_library(grpc_reflection INTERFACE)
target_link_libraries(grpc_reflection INTERFACE
  -Wl,--push-state,--no-as-needed,-lgrpc++_reflection,--pop-state PkgConfig::grpc)

add_library(ualink_uapi INTERFACE)
target_include_directories(ualink_uapi INTERFACE ${PROJECT_SOURCE_DIR}/kernel/include/uapi)

if(BUILD_TESTING)
  find_package(GTest REQUIRED)
endif()

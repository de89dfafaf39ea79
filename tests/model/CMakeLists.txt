# SPDX-License-Identifier: Apache-2.0
# The driver's own transport and window code, compiled for user space. shim/kernel.h stands for
# all of the kernel's headers, so each one that the driver names is made an empty file.
set(kernel ${PROJECT_SOURCE_DIR}/kernel)
file(GLOB driver CONFIGURE_DEPENDS ${kernel}/eth/*.c)
list(FILTER driver EXCLUDE REGEX "(_test|/engine|/main|/port|/reduce|/udp|/wire)[.]c$")
list(APPEND driver ${kernel}/core/access.c)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${kernel}/*.h)
foreach(file ${driver} ${headers})
  file(STRINGS ${file} lines REGEX "^#include <(asm|crypto|linux|net|trace)/")
  list(FILTER lines EXCLUDE REGEX "/(if|if_ether|ioctl|types|ualink.*)[.]h>")
  list(TRANSFORM lines REPLACE "^#include <(.*)>.*" "\\1")
  foreach(name ${lines})
    file(CONFIGURE OUTPUT empty/${name} CONTENT "")
  endforeach()
endforeach()

add_library(ual_model_driver STATIC ${driver} host.c shim/crc32c.c shim/crypto.c shim/kernel.c
  shim/skbuff.c)
set_target_properties(ual_model_driver PROPERTIES UNITY_BUILD OFF)
target_include_directories(ual_model_driver PRIVATE ${PROJECT_SOURCE_DIR} ${kernel}
  ${kernel}/include ${kernel}/include/uapi ${CMAKE_CURRENT_BINARY_DIR}/empty)
# As the kernel compiles: with its warnings, and with no vector instructions.
target_compile_options(ual_model_driver PRIVATE -O2 -fno-strict-aliasing -fno-strict-overflow
  -fno-tree-vectorize -Wno-unused-parameter -Wno-sign-compare -Wno-address-of-packed-member
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. "SHELL:-include tests/model/shim/kernel.h")
target_link_libraries(ual_model_driver PUBLIC OpenSSL::Crypto)

ual_library(ual_model SOURCES cases.cc network.cc stream.cc DEPS ual_model_driver)
target_include_directories(ual_model PUBLIC ${kernel}/include/uapi)
ual_program(bench_transport SOURCES bench.cc native.cc DEPS ual_model fmt::fmt)
ual_test(model_test SOURCES congestion_test.cc promises_test.cc speed_test.cc DEPS ual_model)

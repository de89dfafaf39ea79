# SPDX-License-Identifier: Apache-2.0
# BPF programs are built with GCC, which is a tenth of Clang's size to install.
find_program(BPF_GCC bpf-gcc REQUIRED)

# Takes OBJECT SOURCE [OPTION...]. Linux 6.1 knows no instructions after those of v3.
function(ual_bpf_object object source)
  add_custom_command(OUTPUT ${object}
    COMMAND ${BPF_GCC} -O2 -mcpu=v3 -Wall -Wextra $<$<BOOL:${UALINK_WERROR}>:-Werror> ${ARGN}
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/kernel/include/uapi
            -idirafter /usr/include -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -MMD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d)
endfunction()

# Builds NAME.bpf.c into a program, as the array NAME_bpf of NAME_bpf_bytes.
function(ual_embed_bpf program name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}_bpf)
  ual_bpf_object(${stem}.o ${name}.bpf.c -gbtf)
  add_custom_command(OUTPUT ${stem}.c
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/cmake/embed ${name}_bpf <${stem}.o >${stem}.c
    DEPENDS ${stem}.o ${PROJECT_SOURCE_DIR}/packaging/cmake/embed)
  target_sources(${program} PRIVATE ${stem}.c)
endfunction()

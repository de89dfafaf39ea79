# SPDX-License-Identifier: Apache-2.0
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A target's sources are compiled as one unit, so that gRPC's, Protobuf's and the standard library's
# templates are read and instantiated once for all of them.
option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Without a build type: optimised, with assertions, and with line tables for backtraces.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1)
endif()
# With a sanitizer, any optimisation takes minutes.
set(light_optimisation $<$<NOT:$<CONFIG:Sanitize>>:-Og>)

option(UALINK_WERROR "Treat compiler warnings as errors" ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${UALINK_WERROR}>:-Werror>)
# Designated initialisers leave members at their defaults on purpose. GCC 12 reports overlap in
# std::string concatenation where there is none (GCC bug 105329).
add_compile_options(-Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# In a unity build GCC takes each source for a header, whose unnamed namespace others would share.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
# gRPC names dozens of Abseil libraries; a program should load only those that it calls.
add_link_options(LINKER:--as-needed)

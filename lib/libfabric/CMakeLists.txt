# SPDX-License-Identifier: Apache-2.0
pkg_check_modules(libfabric REQUIRED IMPORTED_TARGET GLOBAL libfabric)

# libfabric loads each lib*-fi.so in its own folder, or in FI_PROVIDER_PATH.
add_library(ualink-fi MODULE)
ual_sources(ualink-fi FOLDERS . DEPS ualink PkgConfig::libfabric)
target_compile_definitions(ualink-fi PRIVATE
  UALINK_VERSION_MAJOR=${PROJECT_VERSION_MAJOR} UALINK_VERSION_MINOR=${PROJECT_VERSION_MINOR})
target_link_options(ualink-fi PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libualink-fi.map LINKER:--no-undefined)
set_target_properties(ualink-fi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfabric
  CXX_VISIBILITY_PRESET hidden
  INSTALL_RPATH $ORIGIN/..
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libualink-fi.map)

ual_test(matcher_test SOURCES matcher_test.cc)

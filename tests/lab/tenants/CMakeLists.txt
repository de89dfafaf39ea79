# SPDX-License-Identifier: Apache-2.0
if(BUILD_TESTING)
  ual_program(ualforge SOURCES ualforge.cc DEPS ual_test_frame absl::strings)
endif()

# SPDX-License-Identifier: Apache-2.0
ual_program(ualforge SOURCES ualforge.cc DEPS ual_test_frame absl::strings LIGHT)

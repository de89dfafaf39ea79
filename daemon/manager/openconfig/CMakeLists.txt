# SPDX-License-Identifier: Apache-2.0
ual_library(ual_openconfig SOURCES dialect.cc mirror.cc requests.cc DEPS ual_switch_connection)

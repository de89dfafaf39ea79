# SPDX-License-Identifier: Apache-2.0
ual_test(views_test
  SOURCES views_test.cc
  DEPS ualctl_cabling ualctl_sizing ualctl_top ual_scheduler)

ual_shell_tests(views _test)

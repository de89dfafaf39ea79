# SPDX-License-Identifier: Apache-2.0
ual_test(views_test SOURCES views_test.cc DEPS ualctl_commands ual_node)

ual_shell_tests(views _test)

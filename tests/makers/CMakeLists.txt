# SPDX-License-Identifier: Apache-2.0
ual_shell_tests(makers)

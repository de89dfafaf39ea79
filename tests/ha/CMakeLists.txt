# SPDX-License-Identifier: Apache-2.0
# contract_test.sh runs it, once it has started an etcd.
ual_program(store_contract SOURCES store_contract.cc DEPS ual_etcd GTest::gmock GTest::gtest_main LIGHT)

ual_shell_tests(ha)

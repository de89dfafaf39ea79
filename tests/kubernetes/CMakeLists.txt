# SPDX-License-Identifier: Apache-2.0
# The short form. `make test-kubernetes` runs the rest.
ual_script_test(kubernetes_driver_test ${CMAKE_CURRENT_SOURCE_DIR}/run Quick)
set_tests_properties(kubernetes_driver_test PROPERTIES SKIP_RETURN_CODE 77)

# SPDX-License-Identifier: Apache-2.0
# tests/sanitize/run links this into each program of its build with ThreadSanitizer.
add_library(grpc_order OBJECT grpc_order.cc)
set_target_properties(grpc_order PROPERTIES UNITY_BUILD OFF)

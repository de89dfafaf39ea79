# SPDX-License-Identifier: Apache-2.0
ual_library(ual_gnmi FOLDERS .
  DEPS ual_text proto_gnmi absl::inlined_vector nlohmann_json::nlohmann_json)

ual_test(oc_model_test SOURCES model_test.cc DEPS ual_gnmi)

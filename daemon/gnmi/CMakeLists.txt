# SPDX-License-Identifier: Apache-2.0
# The data model, which knows nothing of protobuf.
ual_library(ual_oc_model
  SOURCES json.cc key_list.cc keys.cc path.cc schema.cc tree.cc value.cc
  DEPS ual_text absl::inlined_vector nlohmann_json::nlohmann_json)

ual_library(ual_gnmi SOURCES locator.cc packed_path.cc wire.cc DEPS ual_oc_model proto_gnmi_packed)

ual_test(oc_model_test SOURCES model_test.cc DEPS ual_oc_model)

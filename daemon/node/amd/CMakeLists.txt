# SPDX-License-Identifier: Apache-2.0
find_package(ZLIB REQUIRED)

ual_library(ual_node_amd
  SOURCES amd_backend.cc amdgpu.cc device.cc follower.cc ifoe.cc keyring.cc meter.cc paths.cc
          record.cc sequence.cc translate.cc
  DEPS ual_common ual_genl ual_id_list ual_port_settings Threads::Threads ZLIB::ZLIB)

ual_test(amd_test SOURCES amd_test.cc DEPS ual_node_amd)

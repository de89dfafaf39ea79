# SPDX-License-Identifier: Apache-2.0
# Pure helpers, which even daemon/fabric may use.
ual_library(ual_host_list SOURCES host_list.cc DEPS ual_text)
ual_library(ual_text SOURCES lldp_ids.cc text.cc DEPS absl::status absl::statusor absl::strings fmt::fmt)
ual_library(ual_id_bitmap SOURCES id_bitmap.cc DEPS ual_text)

ual_library(ual_common
  SOURCES address.cc journal.cc listen.cc log.cc replace_file.cc stop_signal.cc supervision.cc
          version.cc
  DEPS ual_text absl::time PkgConfig::systemd)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS UALINK_VERSION="${PROJECT_VERSION}")

ual_library(ual_yaml SOURCES yaml_file.cc yaml_limits.cc DEPS ual_text yaml-cpp)
ual_library(ual_config_keys SOURCES config_keys.cc DEPS ual_tls ual_yaml)
ual_library(ual_lldp SOURCES lldp.cc lldpd_client.cc DEPS ual_common PkgConfig::lldpctl Threads::Threads)

ual_test(common_test SOURCES common_test.cc ../sim/rack_test.cc DEPS ual_common ual_rack)
ual_test(host_list_test SOURCES host_list_test.cc DEPS ual_host_list)

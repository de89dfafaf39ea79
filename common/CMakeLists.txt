# SPDX-License-Identifier: Apache-2.0
# These two are pure, so that daemon/fabric may use them.
ual_library(ual_text SOURCES base/text.cc DEPS absl::status absl::statusor absl::strings fmt::fmt)
ual_library(ual_domain FOLDERS domain DEPS ual_text)

ual_library(ual_base
  SOURCES base/address.cc base/journal.cc base/listen.cc base/log.cc base/process.cc
          base/reload_signal.cc base/replace_file.cc base/stop_signal.cc base/supervision.cc
          base/version.cc
  DEPS ual_text absl::time PkgConfig::systemd)
target_compile_definitions(ual_base PRIVATE UALINK_VERSION="${PROJECT_VERSION}")
ual_library(ual_yaml SOURCES base/yaml_file.cc base/yaml_limits.cc DEPS ual_text yaml-cpp)

ual_test(common_test
  SOURCES base/base_test.cc domain/host_list_test.cc domain/id_list_test.cc
          domain/probe_schedule_test.cc
  DEPS ual_base ual_domain ual_yaml)

add_subdirectory(net)

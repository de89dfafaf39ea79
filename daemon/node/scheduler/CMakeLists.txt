# SPDX-License-Identifier: Apache-2.0
ual_library(ual_scheduler_names SOURCES names.cc DEPS ual_text)

ual_library(ual_scheduler
  SOURCES files.cc formats.cc
  DEPS ual_common ual_scheduler_names nlohmann_json::nlohmann_json Threads::Threads)

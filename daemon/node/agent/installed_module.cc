// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/installed_module.h"

#include <libkmod.h>

#include <memory>
#include <string_view>

namespace ualink {

std::optional<std::string> InstalledModuleVersion(const char* module) {
  // A new context each time, because one keeps the paths that it has found.
  const char* const no_configuration[] = {nullptr};
  const std::unique_ptr<kmod_ctx, decltype(&kmod_unref)> context(
      kmod_new(nullptr, no_configuration), kmod_unref);
  if (!context) return std::nullopt;
  kmod_set_log_priority(context.get(), 0);
  kmod_module* file = nullptr;
  if (kmod_module_new_from_name(context.get(), module, &file) < 0) return std::nullopt;

  std::optional<std::string> version;
  kmod_list* info = nullptr;
  if (kmod_module_get_path(file) != nullptr && kmod_module_get_info(file, &info) >= 0) {
    kmod_list* entry = nullptr;
    kmod_list_foreach(entry, info) {
      if (std::string_view(kmod_module_info_get_key(entry)) == "version") {
        version = kmod_module_info_get_value(entry);
      }
    }
    kmod_module_info_free_list(info);
  }
  kmod_module_unref(file);
  return version;
}

}  // namespace ualink

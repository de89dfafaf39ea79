// SPDX-License-Identifier: Apache-2.0
#include "common/net/contexts.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/yaml_file.h"
#include "common/net/rpc/manager_list.h"

namespace ualink {
namespace {

namespace fs = std::filesystem;

// Symbolic links stay: in a mounted Kubernetes Secret, their targets change with each update.
fs::path DirectoryOf(const fs::path& file) {
  std::error_code unused;
  return fs::absolute(file, unused).lexically_normal().parent_path();
}

std::string Resolve(const fs::path& directory, const std::string& path) {
  const fs::path whole = (directory / path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

std::string RelativeIfWithin(const fs::path& directory, const fs::path& path) {
  const fs::path relative = path.lexically_relative(directory);
  return relative.empty() || *relative.begin() == ".." ? path : relative;
}

RackContext ReadContext(YamlMap& entry, const fs::path& directory) {
  RackContext rack{.name = entry.Name("name"),
                   .tls = entry.Strings("tls"),
                   .insecure = entry.Boolean("insecure", false)};
  const auto check = [&](std::string_view key, const absl::Status& status) {
    if (!status.ok()) entry.Refuse(key, ToStd(status.message()));
  };
  const std::vector<std::string> servers = entry.Strings("server");
  if (servers.empty()) entry.Refuse("server", "missing; give unix:PATH or HOST:PORT");
  const auto managers = rpc::ParseAddressList(fmt::to_string(fmt::join(servers, ",")));
  check("server", managers.status());
  if (managers.ok()) rack.managers = *managers;
  if (entry.Has("tls")) check("tls", tls::FilesAt(rack.tls).status());
  if (entry.Has("tls") && rack.insecure) {
    entry.Refuse("insecure", "contradicts the key \"tls\"; remove one");
  }
  check("server", rack.ResolvePaths(directory));
  return rack;
}

}  // namespace

tls::Transport RackContext::Transport() const {
  if (tls.empty()) return {.insecure = insecure};
  return {.tls = tls::FilesAt(tls).value()};
}

absl::Status RackContext::ResolvePaths(const fs::path& directory) {
  for (std::string& path : tls) path = Resolve(directory, path);
  for (Address& manager : managers) {
    if (!manager.is_unix()) continue;
    ASSIGN_OR_RETURN(manager, ParseAddress("unix:" + Resolve(directory, manager.unix_path)));
  }
  return absl::OkStatus();
}

const RackContext* Contexts::Find(std::string_view name) const {
  const auto found = std::ranges::find(racks, name, &RackContext::name);
  return found == racks.end() ? nullptr : &*found;
}

absl::StatusOr<Contexts> LoadContexts(const fs::path& path) {
  Contexts contexts;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    if (!file.IsBlank("current")) contexts.current = file.String("current", "");
    file.ForEach("contexts", [&](YamlMap& entry) {
      RackContext rack = ReadContext(entry, DirectoryOf(path));
      if (contexts.Find(rack.name) != nullptr) {
        entry.Refuse("name", "an earlier context has it; give each its own");
      } else if (contexts.racks.size() == kMaxContexts) {
        entry.Refuse("name",
                     fmt::format("past the limit of {} contexts; use a second file", kMaxContexts));
      }
      contexts.racks.push_back(std::move(rack));
    });
  }));
  return contexts;
}

std::string FormatContexts(const Contexts& contexts, const fs::path& path) {
  YAML::Node file;
  if (!contexts.current.empty()) file["current"] = contexts.current;
  file["contexts"] = YAML::Node(YAML::NodeType::Sequence);
  for (const RackContext& rack : contexts.racks) {
    YAML::Node entry;
    entry["name"] = rack.name;
    entry["server"] = rpc::FormatAddressList(rack.managers);
    std::vector<std::string> tls = rack.tls;
    for (std::string& one : tls) one = RelativeIfWithin(DirectoryOf(path), one);
    if (tls.size() == 1) entry["tls"] = tls.front();
    if (tls.size() > 1) entry["tls"] = tls;
    if (rack.insecure) entry["insecure"] = true;
    file["contexts"].push_back(entry);
  }
  return YAML::Dump(file) + '\n';
}

}  // namespace ualink

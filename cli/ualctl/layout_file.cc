// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/layout_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/ualctl/arguments.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/yaml_file.h"
#include "common/domain/id_list.h"
#include "common/domain/ids.h"

namespace ualink::ctl {
namespace {

// YAML that is cut short is mostly still YAML, and would delete the vPods that were lost. These two
// comments tell. Unlike YAML's own end mark, they let people append to the file.
constexpr char kFirstComment[] = "# start of layout";
constexpr char kLastComment[] = "# end of layout";

bool HasLine(const std::string& text, const char* wanted) {
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xef\xbb\xbf"));
    if (absl::EqualsIgnoreCase(line, wanted)) return true;
  }
  return false;
}

// Gives what `parse` makes of a key's value, which may be one text or a list.
template <typename T>
std::optional<T> Read(YamlMap& map, std::string_view key,
                      absl::StatusOr<T> (*parse)(std::string_view)) {
  const std::vector<std::string> items = map.Strings(key);
  if (items.empty()) return std::nullopt;
  absl::StatusOr<T> value = parse(fmt::to_string(fmt::join(items, ",")));
  if (value.ok()) return *std::move(value);
  map.Refuse(key, ToStd(value.status().message()));
  return std::nullopt;
}

VpodSpec ReadVpod(YamlMap& map) {
  VpodSpec spec{.name = map.Name("name")};
  for (const char* key : {"accelerators", "nodes", "guids", "bandwidth_floor"}) {
    if (map.IsBlank(key)) map.Refuse(key, "has no value; give one, or [] for none");
  }
  Members& members = spec.members;
  members = Read(map, "accelerators", ParseMembers).value_or(Members());
  for (auto [key, names] : {std::pair{"nodes", &members.nodes}, {"guids", &members.guids}}) {
    if (const auto more = Read(map, key, ParseNames)) {
      names->insert(names->end(), more->begin(), more->end());
    }
  }
  spec.size = static_cast<uint32_t>(map.Integer("size", {0, kMaxAccelerators}, 0));
  if (map.Has("size") == (map.Has("accelerators") || map.Has("nodes") || map.Has("guids"))) {
    map.Refuse("name", fmt::format("vpod {} needs either accelerators (or nodes, or guids) or size",
                                   Quoted(spec.name)));
  }
  spec.labels = map.Mapping("labels");
  for (const auto& [key, value] : spec.labels) {
    if (CheckUtf8("label", key).ok() && CheckUtf8("label", value).ok()) continue;
    map.Refuse("labels", fmt::format("{} is not UTF-8; save the file as UTF-8", Quoted(key)));
  }
  spec.floor = Read(map, "bandwidth_floor", ParseFloor);
  spec.encrypted = map.Boolean("encrypted", false);
  spec.reduce = map.Boolean("reduce", false);
  if (map.Has("tenant")) spec.tenant = map.Name("tenant");
  return spec;
}

// The escapes of fmt's debug format are all YAML's too, and cover what a terminal would act on.
std::string YamlText(const std::string& text) { return fmt::format("{:?}", text); }

}  // namespace

absl::StatusOr<std::vector<VpodSpec>> ParseLayout(const std::string& name,
                                                  const std::string& text) {
  if (HasLine(text, kFirstComment) && !HasLine(text, kLastComment)) {
    return absl::InvalidArgumentError(fmt::format(
        "{}: it is cut short, for it lacks the line \"{}\"; get the whole file, or add that line",
        name, kLastComment));
  }
  std::vector<VpodSpec> layout;
  std::set<std::string> names;
  size_t member_ids = 0;
  size_t member_names = 0;
  RETURN_IF_ERROR(ReadYamlText(name, text, [&](YamlMap& top) {
    if (!top.Has("vpods") || top.IsBlank("vpods")) {
      top.Refuse("vpods", "none is listed; list them, or write \"vpods: []\" to delete them all");
    }
    top.ForEach("vpods", [&](YamlMap& map) {
      const VpodSpec& vpod = layout.emplace_back(ReadVpod(map));
      if (!names.insert(vpod.name).second) {
        map.Refuse("name", fmt::format("{} is given twice; remove one", Quoted(vpod.name)));
      }
      member_ids += std::max(vpod.members.ids.size(), vpod.members.id_items);
      member_names += vpod.members.nodes.size() + vpod.members.guids.size();
      if (std::max(member_ids, member_names) > kMaxMemberNames) {
        map.Refuse("name", fmt::format("vpod {} takes the layout past the limit of {} {} in all; "
                                       "name each member once",
                                       Quoted(vpod.name), kMaxMemberNames,
                                       member_ids > member_names ? "IDs" : "nodes and GUIDs"));
      }
    });
  }));
  return layout;
}

std::string FormatLayout(const Record& vpods) {
  std::string items;
  for (const Record& vpod : vpods) {
    if (vpod.at("state") == "deleting") continue;
    const std::string ids = FormatIdList(vpod.at("accelerators").get<std::vector<uint32_t>>());
    items += fmt::format("\n  - name: {}\n    accelerators: {}", YamlText(vpod.at("name")),
                         ids.empty() ? "[]" : ids);
    if (vpod.at("bandwidth_floor_ratio") > 0) {
      items += "\n    bandwidth_floor: " + vpod.at("bandwidth_floor").get<std::string>();
    }
    if (vpod.at("encrypted") == true) items += "\n    encrypted: true";
    if (vpod.at("reduce") == true) items += "\n    reduce: true";
    if (vpod.at("tenant") != "") items += "\n    tenant: " + YamlText(vpod.at("tenant"));
    if (!vpod.at("labels").empty()) items += "\n    labels:";
    for (const auto& [key, value] : vpod.at("labels").items()) {
      items += fmt::format("\n      {}: {}", YamlText(key), YamlText(value));
    }
  }
  return fmt::format("{}\nvpods:{}\n{}\n", kFirstComment, items.empty() ? " []" : items,
                     kLastComment);
}

}  // namespace ualink::ctl

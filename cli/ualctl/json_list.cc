// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/json_list.h"

#include <google/protobuf/message.h>
#include <google/protobuf/reflection.h>

#include <utility>

#include "common/base/status_macros.h"

namespace ualink::ctl {

absl::StatusOr<std::vector<std::string>> FetchPages(Client& client,
                                                    const google::protobuf::Message& request,
                                                    google::protobuf::Message& page) {
  std::vector<std::string> pages;
  RETURN_IF_ERROR(
      client.ForEachPage(request, page, [&] { pages.push_back(page.SerializeAsString()); }));
  return pages;
}

void PrintJsonList(const std::vector<std::string>& pages, google::protobuf::Message& page,
                   std::ostream& out, const ItemWriter& write_item) {
  JsonWriter json;
  std::string lines;
  bool any = false;
  for (const std::string& bytes : pages) {
    page.ParseFromString(bytes);
    lines.clear();
    // The items are the first field of every list response.
    for (const auto& item : page.GetReflection()->GetRepeatedFieldRef<google::protobuf::Message>(
             page, page.GetDescriptor()->field(0))) {
      json.Clear();
      json.BeginObject();
      write_item(item, json);
      json.EndObject();
      lines.append(std::exchange(any, true) ? ",\n  " : "[\n  ").append(json.text());
    }
    out << lines;
  }
  out << (any ? "\n]\n" : "[]\n");
}

}  // namespace ualink::ctl

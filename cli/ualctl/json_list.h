// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/ualctl/client.h"
#include "cli/ualctl/json_writer.h"

namespace ualink::ctl {

// All pages of a List RPC, as they come off the wire: a tenth of their JSON's size. A list is
// fetched whole before it is printed, so that a failure leaves no half of an array.
absl::StatusOr<std::vector<std::string>> FetchPages(Client& client,
                                                    const google::protobuf::Message& request,
                                                    google::protobuf::Message& page);

// Writes the fields of one item of a list.
using ItemWriter = std::function<void(const google::protobuf::Message& item, JsonWriter& json)>;

// Prints their items as one array, an item a line. Meanwhile `page` holds each page in turn.
void PrintJsonList(const std::vector<std::string>& pages, google::protobuf::Message& page,
                   std::ostream& out, const ItemWriter& write_item);

}  // namespace ualink::ctl

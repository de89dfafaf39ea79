// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "cli/ualctl/command_line.h"
#include "cli/ualctl/record.h"

namespace google::protobuf {
class Message;
}

// Between the API's messages and ualctl's own forms. It works by reflection, so a field that is
// added to the API shows in JSON and in `show` with no change here.
namespace ualink::ctl {

// An empty message of the API, by its name in fabric.proto.
std::unique_ptr<google::protobuf::Message> NewMessage(const std::string& name);

// Sets the fields of a request from what the user typed.
absl::Status SetFields(std::span<const Argument> arguments, google::protobuf::Message& request);

// Every field, set or not, under its name in fabric.proto. Unlike protobuf's own JSON, an enum is
// a short lower-case word, a 64-bit number is a number, and a fraction is "5/6" with its value
// beside it in NAME_ratio.
Record ToRecord(const google::protobuf::Message& message);

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/ualctl/json_writer.h"
#include "cli/ualctl/record.h"

namespace google::protobuf {
class Duration;
class Message;
}  // namespace google::protobuf

// Between the API's messages and ualctl's own forms. It works by reflection, so a field that is
// added to the API shows in JSON and in `show` with no change here.
namespace ualink::ctl {

// An empty message of the API, by its name in fabric.proto.
std::unique_ptr<google::protobuf::Message> NewMessage(const std::string& name);

// The words for the values of a field. None unless it is an enum.
std::vector<std::string> EnumWords(const google::protobuf::Message& message,
                                   const std::string& field);

// Sets a field of a request from the `text` that the user typed for the option `what`.
absl::Status SetField(google::protobuf::Message& request, const std::string& field,
                      const std::string& what, const std::string& text);

// Every field, set or not, under its name in fabric.proto. Unlike protobuf's own JSON, an enum is
// a short lower-case word, a 64-bit number is a number, and a fraction is "5/6" with its value
// beside it in NAME_ratio.
Record ToRecord(const google::protobuf::Message& message);

// What becomes of a nested message that is not set.
enum class Absent { kEmpty, kNull };

// The fields of that record, into an object that the caller has begun.
void WriteFields(const google::protobuf::Message& message, JsonWriter& json,
                 Absent absent = Absent::kEmpty);

double Seconds(const google::protobuf::Duration& time);

}  // namespace ualink::ctl

// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/messages.h"

#include <google/protobuf/reflection.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "cli/ualctl/arguments.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
using google::protobuf::DynamicCastToGenerated;
using google::protobuf::EnumDescriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Timestamp;

// LINK_STATE_UP gives "up". The first value, LINK_STATE_UNSPECIFIED, shows how long the prefix is.
std::string EnumWord(const EnumDescriptor& type, int number) {
  const auto* value = type.FindValueByNumber(number);
  if (value == nullptr) return "unrecognized";  // from a newer manager
  return absl::AsciiStrToLower(value->name().substr(type.value(0)->name().rfind('_') + 1));
}

Record MapValue(const Message& message, const FieldDescriptor* field) {
  std::map<std::string, std::string> sorted;
  for (const Message& entry :
       message.GetReflection()->GetRepeatedFieldRef<Message>(message, field)) {
    const Reflection& reflection = *entry.GetReflection();
    sorted[reflection.GetString(entry, field->message_type()->map_key())] =
        reflection.GetString(entry, field->message_type()->map_value());
  }
  return sorted;
}

Record ListValue(const Message& message, const FieldDescriptor* field) {
  const Reflection& reflection = *message.GetReflection();
  Record list = Record::array();
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    if (field->type() == FieldDescriptor::TYPE_UINT32) {
      list.push_back(reflection.GetRepeatedUInt32(message, field, i));
    } else if (field->type() == FieldDescriptor::TYPE_UINT64) {
      list.push_back(reflection.GetRepeatedUInt64(message, field, i));
    } else if (field->enum_type() != nullptr) {
      list.push_back(
          EnumWord(*field->enum_type(), reflection.GetRepeatedEnumValue(message, field, i)));
    } else if (field->type() == FieldDescriptor::TYPE_STRING) {
      list.push_back(reflection.GetRepeatedString(message, field, i));
    } else {
      list.push_back(ToRecord(reflection.GetRepeatedMessage(message, field, i)));
    }
  }
  return list;
}

Record ScalarValue(const Message& message, const FieldDescriptor* field) {
  const Reflection& reflection = *message.GetReflection();
  switch (field->type()) {
    case FieldDescriptor::TYPE_BOOL:
      return reflection.GetBool(message, field);
    case FieldDescriptor::TYPE_UINT32:
      return reflection.GetUInt32(message, field);
    case FieldDescriptor::TYPE_UINT64:
      return reflection.GetUInt64(message, field);
    case FieldDescriptor::TYPE_DOUBLE:
      return reflection.GetDouble(message, field);
    case FieldDescriptor::TYPE_ENUM:
      return EnumWord(*field->enum_type(), reflection.GetEnumValue(message, field));
    default:
      return reflection.GetString(message, field);
  }
}

void AddNested(Record& record, const std::string& name, const Message& nested) {
  if (const auto* time = DynamicCastToGenerated<Timestamp>(&nested)) {
    record[name] = time->seconds() == 0 ? ""
                                        : absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                                                           absl::FromUnixSeconds(time->seconds()),
                                                           absl::UTCTimeZone());
  } else if (const auto* fraction = DynamicCastToGenerated<api::Fraction>(&nested)) {
    const uint32_t denominator = std::max(fraction->denominator(), 1U);
    record[name] = fmt::format("{}/{}", fraction->numerator(), denominator);
    record[name + "_ratio"] = static_cast<double>(fraction->numerator()) / denominator;
  } else if (const auto* span = DynamicCastToGenerated<google::protobuf::Duration>(&nested)) {
    record[name + "_seconds"] = Seconds(*span);
  } else {
    record[name] = ToRecord(nested);
  }
}

}  // namespace

std::unique_ptr<Message> NewMessage(const std::string& name) {
  const auto* type = api::Status::descriptor()->file()->FindMessageTypeByName(name);
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

std::vector<std::string> EnumWords(const Message& message, const std::string& field) {
  const EnumDescriptor* type = message.GetDescriptor()->FindFieldByName(field)->enum_type();
  std::vector<std::string> words;
  for (int i = 1; type != nullptr && i < type->value_count(); ++i) {
    words.push_back(EnumWord(*type, type->value(i)->number()));
  }
  return words;
}

absl::Status SetField(Message& request, const std::string& name, const std::string& what,
                      const std::string& text) {
  const Reflection& reflection = *request.GetReflection();
  const FieldDescriptor* field = request.GetDescriptor()->FindFieldByName(name);
  if (field->is_map()) {
    ASSIGN_OR_RETURN(const auto label, ParseLabel(what, text));
    Message* entry = reflection.AddMessage(&request, field);
    entry->GetReflection()->SetString(entry, field->message_type()->map_key(), label.first);
    entry->GetReflection()->SetString(entry, field->message_type()->map_value(), label.second);
  } else if (const EnumDescriptor* type = field->enum_type()) {
    const std::vector<std::string> words = EnumWords(request, name);
    const auto word = std::ranges::find(words, text);
    if (word == words.end()) return BadArgument(what, text, "there is no such value");
    reflection.SetEnum(&request, field, type->value(static_cast<int>(word - words.begin()) + 1));
  } else if (field->type() == FieldDescriptor::TYPE_UINT32) {
    ASSIGN_OR_RETURN(const uint32_t number, ParseNumber(what, text));
    reflection.SetUInt32(&request, field, number);
  } else if (field->type() == FieldDescriptor::TYPE_UINT64) {
    ASSIGN_OR_RETURN(const uint64_t revision, ParseRevision(what, text));
    reflection.SetUInt64(&request, field, revision);
  } else {
    reflection.SetString(&request, field, text);
  }
  return absl::OkStatus();
}

Record ToRecord(const Message& message) {
  Record record = Record::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->is_repeated()) {
      record[field->name()] =
          field->is_map() ? MapValue(message, field) : ListValue(message, field);
    } else if (field->message_type() != nullptr) {
      AddNested(record, field->name(), message.GetReflection()->GetMessage(message, field));
    } else {
      record[field->name()] = ScalarValue(message, field);
    }
  }
  return record;
}

double Seconds(const google::protobuf::Duration& time) {
  return static_cast<double>(time.seconds()) + time.nanos() / 1e9;
}

}  // namespace ualink::ctl

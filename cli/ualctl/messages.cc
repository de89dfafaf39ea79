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

void WriteObject(const Message& message, JsonWriter& json, Absent absent) {
  json.BeginObject();
  WriteFields(message, json, absent);
  json.EndObject();
}

void WriteMap(const Message& message, const FieldDescriptor* field, JsonWriter& json) {
  std::map<std::string, std::string> sorted;
  for (const Message& entry :
       message.GetReflection()->GetRepeatedFieldRef<Message>(message, field)) {
    const Reflection& reflection = *entry.GetReflection();
    sorted[reflection.GetString(entry, field->message_type()->map_key())] =
        reflection.GetString(entry, field->message_type()->map_value());
  }
  json.BeginObject();
  for (const auto& [key, value] : sorted) {
    json.Key(key);
    json.Value(value);
  }
  json.EndObject();
}

void WriteList(const Message& message, const FieldDescriptor* field, JsonWriter& json,
               Absent absent) {
  const Reflection& reflection = *message.GetReflection();
  json.BeginArray();
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    if (field->type() == FieldDescriptor::TYPE_UINT32) {
      json.Value(uint64_t{reflection.GetRepeatedUInt32(message, field, i)});
    } else if (field->type() == FieldDescriptor::TYPE_UINT64) {
      json.Value(reflection.GetRepeatedUInt64(message, field, i));
    } else if (field->enum_type() != nullptr) {
      json.Value(EnumWord(*field->enum_type(), reflection.GetRepeatedEnumValue(message, field, i)));
    } else if (field->type() == FieldDescriptor::TYPE_STRING) {
      json.Value(reflection.GetRepeatedString(message, field, i));
    } else {
      WriteObject(reflection.GetRepeatedMessage(message, field, i), json, absent);
    }
  }
  json.EndArray();
}

void WriteScalar(const Reflection& reflection, const Message& message, const FieldDescriptor* field,
                 JsonWriter& json) {
  switch (field->type()) {
    case FieldDescriptor::TYPE_BOOL:
      return json.Value(reflection.GetBool(message, field));
    case FieldDescriptor::TYPE_UINT32:
      return json.Value(uint64_t{reflection.GetUInt32(message, field)});
    case FieldDescriptor::TYPE_UINT64:
      return json.Value(reflection.GetUInt64(message, field));
    case FieldDescriptor::TYPE_DOUBLE:
      return json.Value(reflection.GetDouble(message, field));
    case FieldDescriptor::TYPE_ENUM:
      return json.Value(EnumWord(*field->enum_type(), reflection.GetEnumValue(message, field)));
    default:
      return json.Value(reflection.GetString(message, field));
  }
}

void WriteNested(const Reflection& reflection, const Message& message, const FieldDescriptor* field,
                 JsonWriter& json, Absent absent) {
  const Message& nested = reflection.GetMessage(message, field);
  if (field->message_type() == google::protobuf::Duration::descriptor()) {
    json.Key(field->name() + "_seconds");
    return json.Value(Seconds(static_cast<const google::protobuf::Duration&>(nested)));
  }
  json.Key(field->name());
  if (field->message_type() == Timestamp::descriptor()) {
    const int64_t seconds = static_cast<const Timestamp&>(nested).seconds();
    json.Value(seconds == 0 ? std::string()
                            : absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(seconds),
                                               absl::UTCTimeZone()));
  } else if (field->message_type() == api::Fraction::descriptor()) {
    const auto& fraction = static_cast<const api::Fraction&>(nested);
    const uint32_t denominator = std::max(fraction.denominator(), 1U);
    json.Value(fmt::format("{}/{}", fraction.numerator(), denominator));
    json.Key(field->name() + "_ratio");
    json.Value(static_cast<double>(fraction.numerator()) / denominator);
  } else if (absent == Absent::kNull && !reflection.HasField(message, field)) {
    json.Null();
  } else {
    WriteObject(nested, json, absent);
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

void WriteFields(const Message& message, JsonWriter& json, Absent absent) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (!field->is_repeated() && field->type() == FieldDescriptor::TYPE_MESSAGE) {
      WriteNested(reflection, message, field, json, absent);
      continue;
    }
    json.Key(field->name());
    if (!field->is_repeated()) {
      WriteScalar(reflection, message, field, json);
    } else if (field->is_map()) {
      WriteMap(message, field, json);
    } else {
      WriteList(message, field, json, absent);
    }
  }
}

Record ToRecord(const Message& message) {
  JsonWriter json;
  WriteObject(message, json, Absent::kEmpty);
  return Record::parse(json.text());
}

double Seconds(const google::protobuf::Duration& time) {
  return static_cast<double>(time.seconds()) + time.nanos() / 1e9;
}

}  // namespace ualink::ctl

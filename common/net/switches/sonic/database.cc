// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/database.h"

#include <nlohmann/json.hpp>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::sonic {
namespace {

using Json = nlohmann::json;

void SetPath(TableName name, std::span<const std::string> below, gnmi::Path& path) {
  path.add_elem()->set_name(std::string(name.database));
  path.add_elem()->set_name("localhost");
  path.add_elem()->set_name(std::string(name.table));
  for (const std::string& element : below) path.add_elem()->set_name(element);
}

gnmi::GetRequest MakeGet(TableName name, std::span<const std::vector<std::string>> paths) {
  gnmi::GetRequest request;
  request.mutable_prefix()->set_origin(kOrigin);
  request.set_encoding(gnmi::JSON_IETF);
  for (const auto& below : paths) SetPath(name, below, *request.add_path());
  return request;
}

// A path that names nothing fails the whole request, which is why each table gets its own.
absl::StatusOr<std::vector<Json>> GetValues(switches::Connection& connection,
                                            const gnmi::GetRequest& request) {
  gnmi::GetResponse response;
  if (absl::Status status = connection.Get(request, response); !status.ok()) {
    if (!absl::IsNotFound(status)) return status;
    return std::vector<Json>();
  }
  std::vector<Json> values;
  for (const gnmi::Notification& notification : response.notification()) {
    for (const gnmi::Update& update : notification.update()) {
      values.push_back(Json::parse(update.val().json_ietf_val(), nullptr, false));
    }
  }
  return values;
}

absl::Status IllFormed(TableName name, std::string_view problem) {
  return absl::DataLossError(fmt::format("cannot use what the switch reports: {} in {} {}",
                                         name.table, name.database, problem));
}

// Null if it is absent.
absl::StatusOr<Json> GetValue(switches::Connection& connection, TableName name,
                              std::vector<std::string> below = {}) {
  ASSIGN_OR_RETURN(std::vector<Json> values, GetValues(connection, MakeGet(name, {&below, 1})));
  if (values.size() > 1) return IllFormed(name, "came more than once");
  return values.empty() ? Json() : std::move(values.front());
}

absl::Status CheckObject(TableName name, const Json& json) {
  if (!json.is_object() && !json.is_null()) return IllFormed(name, "is not a JSON object");
  if (json.size() > kMaxEntries) {
    return IllFormed(name, fmt::format("has more than {} entries", kMaxEntries));
  }
  for (const auto& item : json.items()) {
    if (item.key().size() > kMaxTextBytes) {
      return IllFormed(name, fmt::format("has a name of more than {} bytes", kMaxTextBytes));
    }
  }
  return absl::OkStatus();
}

std::string TextOf(const Json& json) {
  return json.is_string() ? json.get_ref<const std::string&>().substr(0, kMaxTextBytes) : "";
}

absl::StatusOr<Fields> ToFields(TableName name, const Json& json) {
  RETURN_IF_ERROR(CheckObject(name, json));
  Fields fields;
  for (const auto& item : json.items()) fields[item.key()] = TextOf(item.value());
  return fields;
}

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string Lookup(const Fields& fields, std::string_view name) {
  const auto field = fields.find(name);
  return field == fields.end() ? "" : field->second;
}

std::string Lookup(const Table& table, std::string_view key, std::string_view name) {
  const auto entry = table.find(key);
  return entry == table.end() ? "" : Lookup(entry->second, name);
}

absl::StatusOr<Table> Database::Read(TableName name) const {
  ASSIGN_OR_RETURN(const Json json, GetValue(connection_, name));
  RETURN_IF_ERROR(CheckObject(name, json));
  Table table;
  for (const auto& item : json.items()) {
    ASSIGN_OR_RETURN(table[item.key()], ToFields(name, item.value()));
  }
  return table;
}

absl::StatusOr<Table> Database::ReadEntries(TableName name,
                                            std::span<const std::string> keys) const {
  std::vector<std::vector<std::string>> paths;
  for (const std::string& key : keys) paths.push_back({key});
  ASSIGN_OR_RETURN(const std::vector<Json> values, GetValues(connection_, MakeGet(name, paths)));
  Table table;
  if (values.size() != keys.size()) return table;
  for (size_t i = 0; i < keys.size(); ++i) {
    ASSIGN_OR_RETURN(table[keys[i]], ToFields(name, values[i]));
  }
  return table;
}

absl::StatusOr<Fields> Database::ReadHash(TableName name) const {
  ASSIGN_OR_RETURN(const Json json, GetValue(connection_, name));
  return ToFields(name, json);
}

absl::StatusOr<std::string> Database::ReadField(TableName name, std::string_view field) const {
  // An empty key stands for the table's own hash.
  ASSIGN_OR_RETURN(const Json json, GetValue(connection_, name, {"", std::string(field)}));
  return TextOf(json);
}

std::string Database::ReadVersion() const {
  gnmi::GetRequest request;
  request.mutable_prefix()->set_target("OTHERS");
  request.set_encoding(gnmi::JSON_IETF);
  gnmi::Path& path = *request.add_path();
  for (const char* name : {"osversion", "build"}) path.add_elem()->set_name(name);
  const absl::StatusOr<std::vector<Json>> values = GetValues(connection_, request);
  if (!values.ok() || values->empty() || !values->front().contains("build_version")) return "";
  return TextOf(values->front().at("build_version"));
}

gnmi::SubscribeRequest MakeWatch(TableName name) {
  gnmi::SubscribeRequest request;
  gnmi::SubscriptionList& list = *request.mutable_subscribe();
  list.mutable_prefix()->set_origin(kOrigin);
  list.set_encoding(gnmi::JSON_IETF);
  gnmi::Subscription& subscription = *list.add_subscription();
  subscription.set_mode(gnmi::ON_CHANGE);
  SetPath(name, {}, *subscription.mutable_path());
  return request;
}

gnmi::SetRequest MakeSet(std::span<const Edit> edits) {
  gnmi::SetRequest request;
  request.mutable_prefix()->set_origin(kOrigin);
  for (const Edit& edit : edits) {
    if (edit.json) {
      // Not a replace, which fails here for what does not exist yet.
      gnmi::Update& update = *request.add_update();
      SetPath(edit.table, edit.path, *update.mutable_path());
      update.mutable_val()->set_json_ietf_val(*edit.json);
    } else {
      SetPath(edit.table, edit.path, *request.add_delete_());
    }
  }
  return request;
}

std::string ToJson(const std::string& value) { return Dump(value); }
std::string ToJson(const Fields& fields) { return Dump(fields); }
std::string ToJson(const Table& table) { return Dump(table); }

}  // namespace ualink::sonic

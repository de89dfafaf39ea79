// SPDX-License-Identifier: Apache-2.0
//
// A gNMI client for tests.
#include <grpcpp/create_channel.h>

#include <span>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/net/gnmi/value.h"
#include "common/net/gnmi/wire.h"
#include "gnmi/gnmi.grpc.pb.h"

namespace ualink {
namespace {

using Arguments = std::span<const std::string>;

absl::Status Usage() {
  return absl::InvalidArgumentError(
      "usage: ualgnmi paths | ualgnmi ADDRESS get PATH... | subscribe PATH... | "
      "set [delete PATH | replace PATH JSON | update PATH JSON | election-id NUMBER]...");
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::Status Encode(const std::string& text, gnmi::Path& out) {
  ASSIGN_OR_RETURN(const oc::Path path, oc::ParsePath(text));
  oc::EncodePath(path, out);
  return absl::OkStatus();
}

// Prints the JSON of each match on a line.
absl::Status Get(gnmi::gNMI::Stub& stub, Arguments paths) {
  gnmi::GetRequest request;
  request.set_encoding(gnmi::JSON_IETF);
  for (const std::string& path : paths) RETURN_IF_ERROR(Encode(path, *request.add_path()));
  grpc::ClientContext context;
  gnmi::GetResponse response;
  RETURN_IF_ERROR(FromGrpc(stub.Get(&context, request, &response)));
  for (const gnmi::Notification& notification : response.notification()) {
    for (const auto& update : notification.update())
      fmt::print("{}\n", update.val().json_ietf_val());
  }
  return absl::OkStatus();
}

absl::Status Set(gnmi::gNMI::Stub& stub, Arguments words) {
  gnmi::SetRequest request;
  while (!words.empty()) {
    const std::string& verb = words[0];
    const size_t count = verb == "replace" || verb == "update" ? 3 : 2;
    if (words.size() < count) return Usage();
    if (count == 3) {
      gnmi::Update& update = verb == "replace" ? *request.add_replace() : *request.add_update();
      RETURN_IF_ERROR(Encode(words[1], *update.mutable_path()));
      update.mutable_val()->set_json_ietf_val(words[2]);
    } else if (verb == "delete") {
      RETURN_IF_ERROR(Encode(words[1], *request.add_delete_()));
    } else if (const auto id = oc::ParseNumber(words[1]); id && verb == "election-id") {
      request.add_extension()->mutable_master_arbitration()->mutable_election_id()->set_high(*id);
    } else {
      return Usage();
    }
    words = words.subspan(count);
  }
  grpc::ClientContext context;
  gnmi::SetResponse response;
  return FromGrpc(stub.Set(&context, request, &response));
}

// Prints "PATH JSON", "PATH deleted" and "synchronized".
absl::Status Subscribe(gnmi::gNMI::Stub& stub, Arguments paths) {
  gnmi::SubscribeRequest request;
  request.mutable_subscribe()->set_encoding(gnmi::JSON_IETF);
  for (const std::string& path : paths) {
    gnmi::Subscription& subscription = *request.mutable_subscribe()->add_subscription();
    subscription.set_mode(gnmi::ON_CHANGE);
    RETURN_IF_ERROR(Encode(path, *subscription.mutable_path()));
  }
  const auto print = [](const gnmi::Path& path, std::string_view value) {
    fmt::print("{} {}\n", oc::FormatPath(oc::DecodePath({}, path).value_or(oc::Path())), value);
  };
  grpc::ClientContext context;
  const auto stream = stub.Subscribe(&context);
  stream->Write(request);
  for (gnmi::SubscribeResponse response; stream->Read(&response); std::fflush(stdout)) {
    if (response.sync_response()) fmt::print("synchronized\n");
    for (const gnmi::Path& path : response.update().delete_()) print(path, "deleted");
    for (const auto& update : response.update().update()) {
      print(update.path(), update.val().json_ietf_val());
    }
  }
  return FromGrpc(stream->Finish());
}

// Prints each leaf that either end knows, with its modules and keys, and "rw" or "ro".
absl::Status ListPaths() {
  for (const oc::Location& leaf : oc::LeavesUnder({&oc::Root(), {}})) {
    std::string path;
    for (const oc::Node* node = leaf.node; node->parent != nullptr; node = node->parent) {
      std::string step = fmt::format("/{}:{}", node->module, node->name);
      for (const std::string& key : node->key_names) step += fmt::format("[{}]", key);
      path.insert(0, step);
    }
    fmt::print("{} {}\n", path, leaf.node->leaf->writable ? "rw" : "ro");
  }
  return absl::OkStatus();
}

absl::Status Run(Arguments arguments) {
  if (arguments.size() == 1 && arguments[0] == "paths") return ListPaths();
  if (arguments.size() < 2) return Usage();
  gnmi::gNMI::Stub stub(grpc::CreateChannel(arguments[0], grpc::InsecureChannelCredentials()));
  if (arguments[1] == "get") return Get(stub, arguments.subspan(2));
  if (arguments[1] == "set") return Set(stub, arguments.subspan(2));
  if (arguments[1] == "subscribe") return Subscribe(stub, arguments.subspan(2));
  return Usage();
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) {
  return ualink::ExitStatus(ualink::Run(std::vector<std::string>(argv + 1, argv + argc)));
}

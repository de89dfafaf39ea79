// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/requests.h"

#include <algorithm>
#include <map>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/value.h"
#include "common/net/gnmi/wire.h"

namespace ualink::switchd {
namespace {

constexpr char kGnmiVersion[] = "0.10.0";
constexpr std::array kEncodings = {gnmi::JSON, gnmi::JSON_IETF, gnmi::PROTO};

// Fails with `code` if nothing matches: gNMI prescribes different codes for reads and writes.
absl::StatusOr<std::vector<oc::Location>> MatchOr(absl::StatusCode code, const gnmi::Path& prefix,
                                                  const gnmi::Path& path) {
  ASSIGN_OR_RETURN(const oc::Path joined, oc::DecodePath(prefix, path));
  std::vector<oc::Location> matches = oc::Match(joined);
  if (!matches.empty()) return matches;
  return absl::Status(code, fmt::format("path {} is not supported; get / to see what is",
                                        Quoted(oc::FormatPath(joined))));
}

// An extension may change what a request means, so one that we do not know cannot be skipped.
absl::Status UnknownExtension() {
  return absl::UnimplementedError("the only extension supported is master arbitration, on Set");
}

bool IsOfType(const oc::Leaf& leaf, gnmi::GetRequest::DataType type) {
  if (type == gnmi::GetRequest::ALL) return true;
  if (type == gnmi::GetRequest::CONFIG) return leaf.writable;
  if (type == gnmi::GetRequest::STATE) return !leaf.writable;
  return !oc::LeavesOf(leaf.field).front()->leaf->writable;
}

// One node that a path of a Get names, and the leaves below it.
struct Subtree {
  int path_index;
  const oc::Node* top;
  size_t leaf_count;
};

// Adds an update for each list entry that the wildcards on the way to `top` stand for.
void AddUpdates(const oc::Node& top, std::span<std::vector<oc::LeafValue>> values,
                gnmi::Encoding encoding, gnmi::Notification& notification) {
  std::map<oc::Keys, std::vector<oc::LeafValue>> by_entry;
  for (std::vector<oc::LeafValue>& readings : values) {
    for (oc::LeafValue& reading : readings) {
      by_entry[reading.location.keys.Resized(top.key_count)].push_back(std::move(reading));
    }
  }
  for (const auto& [keys, readings] : by_entry) {
    oc::EncodeUpdates({&top, keys}, readings, encoding, *notification.mutable_update());
  }
}

absl::StatusOr<std::optional<ElectionId>> ElectionIdOf(const gnmi::SetRequest& request) {
  std::optional<ElectionId> id;
  for (const gnmi_ext::Extension& extension : request.extension()) {
    if (!extension.has_master_arbitration()) return UnknownExtension();
    const gnmi_ext::MasterArbitration& claim = extension.master_arbitration();
    if (!claim.role().id().empty()) {
      return absl::UnimplementedError("master arbitration has no roles here; leave the role unset");
    }
    if (id || !claim.has_election_id()) {
      return absl::InvalidArgumentError("master arbitration needs exactly one election ID");
    }
    id = ElectionId{claim.election_id().high(), claim.election_id().low()};
  }
  return id;
}

bool HasWritableLeaf(const oc::Node& node) {
  return node.leaf ? node.leaf->writable : std::ranges::any_of(node.children, HasWritableLeaf);
}

absl::StatusOr<std::vector<oc::Location>> MatchWritable(const gnmi::Path& prefix,
                                                        const gnmi::Path& path) {
  ASSIGN_OR_RETURN(auto matches, MatchOr(absl::StatusCode::kNotFound, prefix, path));
  const oc::Location first = matches.front();
  std::erase_if(matches, [](const oc::Location& at) { return !HasWritableLeaf(*at.node); });
  if (matches.empty()) return oc::InvalidAt(first, "this is read-only; write under config");
  return matches;
}

absl::StatusOr<Operation> DecodeWrite(const gnmi::Path& prefix, const gnmi::Update& update,
                                      bool replace) {
  ASSIGN_OR_RETURN(std::vector<oc::Location> matches, MatchWritable(prefix, update.path()));
  if (matches.size() > 1) return oc::InvalidAt(matches.front(), "only a delete takes wildcards");
  Operation operation;
  RETURN_IF_ERROR(
      oc::DecodeValue(matches.front(), update.val(), oc::Unknown::kRefuse, operation.write));
  if (replace) operation.clear = std::move(matches);
  return operation;
}

absl::StatusOr<std::vector<Operation>> DecodeOperations(const gnmi::SetRequest& request) {
  if (!request.union_replace().empty()) {
    return absl::UnimplementedError("union_replace is not supported; use replace");
  }
  std::vector<Operation> operations;
  size_t nodes = 0;
  const auto add = [&](Operation operation) {
    nodes += operation.clear.size() + operation.write.size();
    operations.push_back(std::move(operation));
    if (operations.size() <= kMaxOperationsPerSet && nodes <= kMaxLeavesPerSet)
      return absl::OkStatus();
    return absl::ResourceExhaustedError(
        fmt::format("a Set may have at most {} operations, on {} leaves; split it",
                    kMaxOperationsPerSet, kMaxLeavesPerSet));
  };
  for (const gnmi::Path& path : request.delete_()) {
    ASSIGN_OR_RETURN(auto matches, MatchWritable(request.prefix(), path));
    RETURN_IF_ERROR(add({.clear = std::move(matches)}));
  }
  for (const auto* writes : {&request.replace(), &request.update()}) {
    for (const gnmi::Update& update : *writes) {
      ASSIGN_OR_RETURN(Operation operation,
                       DecodeWrite(request.prefix(), update, writes == &request.replace()));
      RETURN_IF_ERROR(add(std::move(operation)));
    }
  }
  return operations;
}

void Acknowledge(const gnmi::SetRequest& request, gnmi::SetResponse& response) {
  const auto add = [&](const gnmi::Path& path, gnmi::UpdateResult::Operation operation) {
    gnmi::UpdateResult& result = *response.add_response();
    *result.mutable_path() = path;
    result.set_op(operation);
  };
  for (const gnmi::Path& path : request.delete_()) add(path, gnmi::UpdateResult::DELETE);
  for (const auto& update : request.replace()) add(update.path(), gnmi::UpdateResult::REPLACE);
  for (const auto& update : request.update()) add(update.path(), gnmi::UpdateResult::UPDATE);
  if (request.has_prefix()) *response.mutable_prefix() = request.prefix();
  response.set_timestamp(Now());
}

}  // namespace

absl::StatusOr<ReadOptions> ReadOptions::From(const gnmi::Path& prefix, gnmi::Encoding encoding,
                                              const Models& models, const Extensions& extensions) {
  if (!extensions.empty()) return UnknownExtension();
  if (std::ranges::find(kEncodings, encoding) == kEncodings.end()) {
    return absl::UnimplementedError("that encoding is not supported; use JSON, JSON_IETF or PROTO");
  }
  ReadOptions options;
  options.prefix_ = prefix;
  options.encoding_ = encoding;
  for (const gnmi::ModelData& model : models) {
    if (std::ranges::find(oc::Models(), model.name(), &oc::Model::name) == oc::Models().end()) {
      return absl::UnimplementedError(
          fmt::format("model {} is not supported; see Capabilities", Quoted(model.name())));
    }
    options.models_.insert(model.name());
  }
  return options;
}

absl::StatusOr<std::vector<oc::Location>> ReadOptions::Resolve(const gnmi::Path& path) const {
  return MatchOr(absl::StatusCode::kUnimplemented, prefix_, path);
}

absl::StatusOr<std::vector<oc::Location>> ReadOptions::Select(const oc::Location& top) {
  std::vector<oc::Location> leaves = oc::LeavesUnder(top);
  selected_ += leaves.size();
  if (selected_ > kMaxSelectedLeaves) {
    return absl::ResourceExhaustedError(fmt::format(
        "the paths of a request may name at most {} leaves; use wildcards", kMaxSelectedLeaves));
  }
  if (!models_.empty()) {
    std::erase_if(leaves, [&](const auto& leaf) { return !models_.contains(leaf.node->module); });
  }
  return leaves;
}

void ReadOptions::FillHeader(int64_t timestamp, gnmi::Notification& notification) const {
  notification.set_timestamp(timestamp);
  if (!prefix_.target().empty()) notification.mutable_prefix()->set_target(prefix_.target());
}

void HandleCapabilities(gnmi::CapabilityResponse& response) {
  for (const oc::Model& model : oc::Models()) {
    gnmi::ModelData& data = *response.add_supported_models();
    data.set_name(std::string(model.name));
    data.set_organization(std::string(model.organization));
    data.set_version(std::string(model.version));
  }
  for (const gnmi::Encoding encoding : kEncodings) response.add_supported_encodings(encoding);
  response.set_gnmi_version(kGnmiVersion);
}

absl::Status HandleGet(Switch& target, const gnmi::GetRequest& request,
                       gnmi::GetResponse& response) {
  ASSIGN_OR_RETURN(ReadOptions options,
                   ReadOptions::From(request.prefix(), request.encoding(), request.use_models(),
                                     request.extension()));
  auto paths = request.path();
  if (paths.empty()) paths.Add();  // the prefix itself

  std::vector<Subtree> subtrees;
  std::vector<oc::Location> leaves;
  for (int index = 0; index < paths.size(); ++index) {
    ASSIGN_OR_RETURN(const std::vector<oc::Location> tops, options.Resolve(paths[index]));
    for (const oc::Location& top : tops) {
      ASSIGN_OR_RETURN(std::vector<oc::Location> below, options.Select(top));
      std::erase_if(below,
                    [&](const auto& at) { return !IsOfType(*at.node->leaf, request.type()); });
      subtrees.push_back({index, top.node, below.size()});
      leaves.insert(leaves.end(), below.begin(), below.end());
    }
    response.add_notification();
  }

  ASSIGN_OR_RETURN(Snapshot snapshot, target.Read(leaves));
  std::span values(snapshot.values);
  for (const auto& [path_index, top, leaf_count] : subtrees) {
    AddUpdates(*top, values.first(leaf_count), options.encoding(),
               *response.mutable_notification(path_index));
    values = values.subspan(leaf_count);
  }
  for (int index = 0; index < paths.size(); ++index) {
    gnmi::Notification& notification = *response.mutable_notification(index);
    if (notification.update().empty()) {
      const oc::Path path = *oc::DecodePath(request.prefix(), paths[index]);
      return absl::NotFoundError(fmt::format("{} has no value", Printable(oc::FormatPath(path))));
    }
    options.FillHeader(snapshot.timestamp, notification);
  }
  return absl::OkStatus();
}

absl::Status HandleSet(Switch& target, const gnmi::SetRequest& request,
                       gnmi::SetResponse& response) {
  ASSIGN_OR_RETURN(const std::optional<ElectionId> election_id, ElectionIdOf(request));
  ASSIGN_OR_RETURN(const std::vector<Operation> operations, DecodeOperations(request));
  RETURN_IF_ERROR(target.Set(election_id, operations));
  Acknowledge(request, response);
  return absl::OkStatus();
}

}  // namespace ualink::switchd

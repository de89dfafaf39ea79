// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/change.h"

#include "daemon/fabric/model/model.h"

namespace ualink {
namespace {

constexpr size_t kMaxEtags = 1024;

}  // namespace

std::string VpodUid(FabricId fabric, VpodId vpod) { return fmt::format("{:08x}-{}", fabric, vpod); }

std::string VpodEtag(FabricId fabric, const VpodRecord& record) {
  return fmt::format("{:08x}.{}", fabric, record.revision);
}

std::string DomainEtag(const FabricRecord& fabric) {
  return fmt::format("{:08x}.d{}", fabric.id, fabric.revision);
}

std::string EpochOf(const FabricRecord& fabric) {
  return fmt::format("{:08x}.t{}", fabric.id, fabric.first_term);
}

absl::Status CheckEtags(const Model& model, const Request& request,
                        const std::vector<std::string>& etags) {
  if (etags.empty()) return absl::OkStatus();
  if (etags.size() > kMaxEtags) {
    return Refuse(Reason::kInvalidRequest, fmt::format("the request has {} etags; give at most {}",
                                                       etags.size(), kMaxEtags));
  }
  RequestPolicy policy = PolicyOf(request);
  std::vector<std::string>& names = policy.vpods;
  if (policy.names_all_vpods) {
    for (const auto& [id, vpod] : model.vpods) names.push_back(vpod.record->name);
  }
  std::set<std::string> current = {DomainEtag(*model.fabric)};
  for (const std::string& name : names) {
    const Vpod* vpod = model.FindVpod(name);
    if (vpod) current.insert(VpodEtag(model.fabric->id, *vpod->record));
  }
  for (const std::string& etag : etags) {
    if (current.contains(etag)) continue;
    const bool of_one_vpod = names.size() == 1 && etag.find(".d") == std::string::npos;
    return Refuse(
        Reason::kEtagMismatch,
        fmt::format("{} has changed since etag {}; read it again",
                    of_one_vpod ? fmt::format("vpod {}: it", Quoted(names[0])) : "the domain",
                    Quoted(etag)));
  }
  return absl::OkStatus();
}

absl::Status CheckAllowedNow(const Model& model, AllowedWhen when) {
  if (model.settings.observe_only && when != AllowedWhen::kAlways) {
    return Refuse(Reason::kObserveOnly,
                  "no change is possible: this manager only observes; use the rack's own manager");
  }
  if (when != AllowedWhen::kStateMatchesRack || model.gate.matches_rack()) return absl::OkStatus();
  return Refuse(Reason::kWritesHeld, "no change is possible: " + model.gate.WhyBlocked()->Text());
}

Revision TakeRevision(Plan& plan) {
  plan.fabric.revision = plan.fabric.revision.Next();
  plan.fabric.ownership = Ownership::kOwner;
  plan.change.fabric = plan.fabric;
  return plan.fabric.revision;
}

absl::Status RefuseKeyInPlainText(const std::string& name) {
  return RefuseVpod(Reason::kInsecure, name,
                    "its key would go to the nodes in plain text; give the manager tls in place "
                    "of insecure");
}

absl::Status NoSuchVpod(const std::string& name) {
  return RefuseVpod(Reason::kNotFound, name, "not found; see `ualctl vpod list`");
}

}  // namespace ualink

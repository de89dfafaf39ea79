// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/layout.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/status_macros.h"
#include "common/domain/api_limits.h"
#include "daemon/fabric/model/vpod_view.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/change_set.h"
#include "daemon/fabric/plan/members.h"

namespace ualink {
namespace {

constexpr size_t kMaxLabels = 64;
constexpr size_t kMaxLabelKeyBytes = 128;
constexpr size_t kMaxLabelValueBytes = 256;
constexpr size_t kMaxVpodsInLayout = 4096;

absl::Status CheckLabels(const std::string& name, const Labels& labels) {
  if (labels.size() > kMaxLabels) {
    return RefuseVpod(Reason::kInvalidRequest, name, "has {} labels; give at most {}",
                      labels.size(), kMaxLabels);
  }
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  for (const auto& [key, value] : labels) {
    if (key.empty() || key.size() > kMaxLabelKeyBytes || !std::ranges::all_of(key, allowed)) {
      return RefuseVpod(Reason::kInvalidRequest, name,
                        "label key {} is ill-formed; use 1 to {} letters, digits, '-', '_', '.' "
                        "or '/'",
                        Quoted(key), kMaxLabelKeyBytes);
    }
    if (value.size() > kMaxLabelValueBytes) {
      return RefuseVpod(Reason::kInvalidRequest, name,
                        "label {} has a value of {} bytes; keep it to {}", Quoted(key),
                        value.size(), kMaxLabelValueBytes);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Fraction> CheckFloor(const std::string& name, FloorRequest floor) {
  if (floor.numerator == 0) return Fraction();
  if (floor.numerator > floor.denominator || floor.denominator > kMaxFloorDenominator) {
    return RefuseVpod(Reason::kInvalidRequest, name,
                      "its floor is {}/{}; give at most 1/1, with a denominator up to {}",
                      floor.numerator, floor.denominator, kMaxFloorDenominator);
  }
  return Fraction::Of(static_cast<int>(floor.numerator), static_cast<int>(floor.denominator));
}

absl::Status NeedsMembersOrSize(const std::string& name) {
  return RefuseVpod(Reason::kInvalidRequest, name,
                    "give either its accelerators or a size above 0");
}

// With the members that the spec names, and none yet for a size.
absl::StatusOr<VpodRecord> ReadSpec(MemberFinder& finder, const VpodSpec& spec) {
  if (!IsValidName(spec.name)) {
    return RefuseVpod(Reason::kInvalidName, spec.name, "the name is ill-formed; {}", kNameRule);
  }
  if (!spec.accelerators.empty() && spec.size > 0) return NeedsMembersOrSize(spec.name);
  RETURN_IF_ERROR(CheckLabels(spec.name, spec.labels));
  if (!spec.tenant.empty() && !IsValidName(spec.tenant)) {
    return RefuseVpod(Reason::kInvalidName, spec.name, "the tenant's name is ill-formed; {}",
                      kNameRule);
  }
  VpodRecord record{
      .name = spec.name, .labels = spec.labels, .tenant = spec.tenant, .reduce = spec.reduce};
  if (spec.encrypted) record.encryption.emplace();
  ASSIGN_OR_RETURN(record.floor, CheckFloor(spec.name, spec.floor));
  ASSIGN_OR_RETURN(record.members, finder.Find(record, spec.accelerators));
  return record;
}

absl::StatusOr<VpodRecord> FindLive(const Model& model, const std::string& name) {
  const Vpod* vpod = model.FindVpod(name);
  if (!vpod) return NoSuchVpod(name);
  if (!vpod->live()) return RefuseVpod(Reason::kNotFound, name, "is being deleted");
  return *vpod->record;
}

// Gives the record `count` more members out of `pool`.
absl::Status Grow(const Model& model, const VpodChangeSet& changes, VpodRecord& record,
                  size_t count, IdSet& pool) {
  if (count == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(IdSet chosen, ChooseJoiners(model, changes, record, pool, count));
  for (AcceleratorId id : chosen) pool.erase(id);
  record.members.merge(chosen);
  return absl::OkStatus();
}

// Keeps up to `size` of the vPod's members that no other vPod of the layout names: first the busy
// ones, then the usable ones.
void KeepMembers(const Model& model, VpodRecord& record, size_t size,
                 std::map<AcceleratorId, std::string>& claims) {
  const Vpod* vpod = model.FindVpod(record.name);
  if (!vpod) return;
  std::vector<AcceleratorId> present(vpod->record->members.begin(), vpod->record->members.end());
  std::ranges::stable_sort(present, {}, [&](AcceleratorId id) {
    const Accelerator& member = model.accelerators.at(id);
    return std::pair(!MayBeBusy(member), !IsFit(model, member));
  });
  for (AcceleratorId id : present) {
    if (record.members.size() < size && claims.emplace(id, record.name).second) {
      record.members.insert(id);
    }
  }
}

// The largest choose first, while there are whole nodes left.
absl::Status FillSizes(const Model& model, std::vector<const VpodSpec*> sized,
                       VpodChangeSet& changes, std::map<AcceleratorId, std::string>& claims) {
  for (const VpodSpec* spec : sized) KeepMembers(model, *changes[spec->name], spec->size, claims);
  IdSet pool;
  for (const auto& [id, accelerator] : model.accelerators) {
    const bool kept = accelerator.vpod && !changes.contains(accelerator.vpod->record->name);
    if (IsFit(model, accelerator) && !kept && !claims.contains(id)) pool.insert(id);
  }
  std::ranges::stable_sort(sized, std::greater(), &VpodSpec::size);
  for (const VpodSpec* spec : sized) {
    VpodRecord& record = *changes[spec->name];
    RETURN_IF_ERROR(Grow(model, changes, record, spec->size - record.members.size(), pool));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> PlanChange(const Model& model, const CreateVpod& request,
                                std::map<PartId, PartName> tests) {
  if (request.accelerators.empty() && request.size == 0 && IsValidName(request.name)) {
    return NeedsMembersOrSize(request.name);
  }
  if (const Vpod* other = model.FindVpod(request.name); other && other->live()) {
    return RefuseVpod(Reason::kNameTaken, request.name,
                      "already exists; choose another name, or delete it first");
  }
  MemberFinder finder(model);
  ASSIGN_OR_RETURN(VpodRecord record, ReadSpec(finder, request));
  record.tests = std::move(tests);
  IdSet pool = FindAvailable(model);
  RETURN_IF_ERROR(Grow(model, {}, record, request.size, pool));
  return PlanChangeSet(model, {{request.name, std::move(record)}});
}

absl::StatusOr<Plan> PlanChange(const Model& model, const DeleteVpod& request) {
  const Vpod* vpod = model.FindVpod(request.name);
  if (!vpod) return NoSuchVpod(request.name);
  if (!request.etag.empty()) RETURN_IF_ERROR(CheckEtags(model, request, {request.etag}));
  if (!vpod->live()) return Plan{.fabric = *model.fabric, .vpods = {*vpod->view}};
  return PlanChangeSet(model, {{request.name, std::nullopt}});
}

absl::StatusOr<Plan> PlanChange(const Model& model, const AddMembers& request) {
  if (request.accelerators.empty() == (request.size == 0)) return NeedsMembersOrSize(request.name);
  ASSIGN_OR_RETURN(VpodRecord record, FindLive(model, request.name));
  ASSIGN_OR_RETURN(IdSet named, MemberFinder(model).Find(record, request.accelerators));
  record.members.merge(named);
  IdSet pool = FindAvailable(model);
  RETURN_IF_ERROR(Grow(model, {}, record, request.size, pool));
  return PlanChangeSet(model, {{request.name, std::move(record)}});
}

absl::StatusOr<Plan> PlanChange(const Model& model, const RemoveMembers& request) {
  ASSIGN_OR_RETURN(VpodRecord record, FindLive(model, request.name));
  ASSIGN_OR_RETURN(const IdSet ids, MemberFinder(model).FindAmong(record, request.accelerators));
  for (AcceleratorId id : ids) record.members.erase(id);
  return PlanChangeSet(model, {{request.name, std::move(record)}});
}

absl::StatusOr<Plan> PlanChange(const Model& model, const MoveMembers& request) {
  ASSIGN_OR_RETURN(VpodRecord source, FindLive(model, request.source));
  ASSIGN_OR_RETURN(VpodRecord target, FindLive(model, request.target));
  if (request.source == request.target) {
    return RefuseVpod(Reason::kInvalidRequest, request.source,
                      "is both source and target; name two vpods");
  }
  ASSIGN_OR_RETURN(const IdSet ids, MemberFinder(model).FindAmong(source, request.accelerators));
  for (AcceleratorId id : ids) target.members.insert(source.members.extract(id));
  return PlanChangeSet(model,
                       {{request.source, std::move(source)}, {request.target, std::move(target)}});
}

absl::StatusOr<Plan> PlanChange(const Model& model, const UpdateVpod& request) {
  ASSIGN_OR_RETURN(VpodRecord record, FindLive(model, request.name));
  for (const std::string& key : request.remove_labels) {
    if (request.labels.contains(key)) {
      return RefuseVpod(Reason::kInvalidRequest, request.name,
                        "label {} is both set and removed; do one", Quoted(key));
    }
    record.labels.erase(key);
  }
  for (const auto& [key, value] : request.labels) record.labels[key] = value;
  RETURN_IF_ERROR(CheckLabels(request.name, record.labels));
  record.reduce = request.reduce.value_or(record.reduce);
  if (request.floor) {
    ASSIGN_OR_RETURN(record.floor, CheckFloor(request.name, *request.floor));
  }
  return PlanChangeSet(model, {{request.name, std::move(record)}});
}

absl::StatusOr<Plan> PlanChange(const Model& model, const RotateKey& request) {
  ASSIGN_OR_RETURN(VpodRecord record, FindLive(model, request.name));
  if (!record.encryption) {
    return RefuseVpod(Reason::kInvalidRequest, request.name,
                      "is not encrypted, so it has no key; create one with --encrypt");
  }
  if (model.settings.insecure) return RefuseKeyInPlainText(request.name);
  const VpodId id = model.FindVpod(request.name)->id;
  Plan plan{.events = {{.kind = EventKind::kVpodChanged,
                        .text = fmt::format("vpod {} is to have a new key", record.name),
                        .vpods = {record.name}}},
            .fabric = *model.fabric};
  record.encryption->due = true;
  record.revision = TakeRevision(plan);
  plan.vpods.push_back(PreviewVpod(model, id, record));
  plan.change.vpods[id] = std::move(record);
  return plan;
}

absl::StatusOr<Plan> PlanChange(const Model& model, const ApplyLayout& request) {
  if (request.vpods.size() > kMaxVpodsInLayout) {
    return Refuse(Reason::kInvalidRequest, fmt::format("the layout has {} vpods; give at most {}",
                                                       request.vpods.size(), kMaxVpodsInLayout));
  }
  if (request.vpods.empty() && !request.prune) {
    return Refuse(Reason::kInvalidRequest,
                  "the layout has no vpod; use --prune to delete them all");
  }
  // After its first change the manager owns the rack, and would reprogram any device that it then
  // finds.
  if (!request.vpods.empty() && model.fabric->ownership == Ownership::kNew &&
      model.accelerators.empty()) {
    return Refuse(Reason::kDevicesMissing, "no node has dialled in yet; start the node agents");
  }
  MemberFinder finder(model);
  VpodChangeSet changes;
  std::map<AcceleratorId, std::string> claims;
  std::vector<const VpodSpec*> sized;
  for (const VpodSpec& spec : request.vpods) {
    if (changes.contains(spec.name)) {
      return RefuseVpod(Reason::kInvalidRequest, spec.name, "is in the layout twice; list it once");
    }
    ASSIGN_OR_RETURN(changes[spec.name], ReadSpec(finder, spec));
    for (AcceleratorId id : changes[spec.name]->members) {
      if (claims.emplace(id, spec.name).second) continue;
      return RefuseVpod(Reason::kAcceleratorTaken, spec.name,
                        "the layout also gives accelerator {} to vpod {}; give it to one", id,
                        Quoted(claims[id]));
    }
    if (spec.size > 0) sized.push_back(&spec);
  }
  std::vector<std::string> kept;
  for (const auto& [id, vpod] : model.vpods) {
    if (!vpod.live() || changes.contains(vpod.record->name)) continue;
    if (request.prune) {
      changes.try_emplace(vpod.record->name);
    } else {
      kept.push_back(vpod.record->name);
    }
  }
  RETURN_IF_ERROR(FillSizes(model, std::move(sized), changes, claims));
  ASSIGN_OR_RETURN(Plan plan, PlanChangeSet(model, changes));
  std::ranges::sort(kept);
  plan.kept = std::move(kept);
  std::erase_if(plan.vpods,
                [&](const VpodView& view) { return !plan.change.vpods.contains(view.id); });
  return plan;
}

}  // namespace ualink

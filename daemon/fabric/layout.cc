// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/layout.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/fabric/id_list.h"
#include "daemon/fabric/model.h"
#include "daemon/fabric/placement.h"
#include "daemon/fabric/refusal.h"
#include "daemon/fabric/views.h"

namespace ualink {
namespace {

constexpr size_t kMaxLabels = 64;
constexpr size_t kMaxLabelKeyBytes = 128;
constexpr size_t kMaxLabelValueBytes = 256;

template <typename... Args>
absl::Status RefuseVpod(Reason reason, const std::string& name, fmt::format_string<Args...> format,
                        Args&&... args) {
  return Refuse(reason, fmt::format("vpod {}: {}", Quoted(name),
                                    fmt::format(format, std::forward<Args>(args)...)));
}

std::string FreeList(const Model& model) {
  std::vector<uint32_t> free;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (IsAvailable(accelerator)) free.push_back(id.value());
  }
  if (model.accelerators.empty()) return "none is known yet; start the node agents";
  return free.empty() ? "free: none; delete a vpod first" : "free: " + FormatIdList(free);
}

absl::Status CheckLabels(const CreateVpod& request) {
  if (request.labels.size() > kMaxLabels) {
    return RefuseVpod(Reason::kInvalidRequest, request.name, "has {} labels; give at most {}",
                      request.labels.size(), kMaxLabels);
  }
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  for (const auto& [key, value] : request.labels) {
    if (key.empty() || key.size() > kMaxLabelKeyBytes || !std::ranges::all_of(key, allowed)) {
      return RefuseVpod(Reason::kInvalidRequest, request.name,
                        "label key {} is ill-formed; use 1 to {} letters, digits, '-', '_', '.' "
                        "or '/'",
                        Quoted(key), kMaxLabelKeyBytes);
    }
    if (value.size() > kMaxLabelValueBytes) {
      return RefuseVpod(Reason::kInvalidRequest, request.name,
                        "label {} has a value of {} bytes; keep it to {}", Quoted(key),
                        value.size(), kMaxLabelValueBytes);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckForm(const CreateVpod& request) {
  if (!IsValidName(request.name)) {
    return RefuseVpod(Reason::kInvalidName, request.name, "the name is ill-formed; {}", kNameRule);
  }
  if (request.accelerators.empty() == (request.size == 0)) {
    return RefuseVpod(Reason::kInvalidRequest, request.name,
                      "give either its accelerators or a size above 0");
  }
  for (uint32_t id : request.accelerators) {
    if (id < kMaxAccelerators) continue;
    return RefuseVpod(Reason::kIdOutOfRange, request.name,
                      "accelerator {} is out of range; IDs run from 0 to {}", id,
                      kMaxAccelerators - 1);
  }
  return CheckLabels(request);
}

absl::Status CheckWritable(const Model& model, const std::string& name) {
  if (model.doubts.empty()) return absl::OkStatus();
  return RefuseVpod(Reason::kWritesHeld, name, "no change is possible: {}", model.WhyWritesHeld());
}

absl::Status CheckAvailable(const Model& model, const std::string& name, AcceleratorId id) {
  const auto found = model.accelerators.find(id);
  if (found == model.accelerators.end()) {
    return RefuseVpod(Reason::kNotFound, name, "accelerator {} is unknown; {}", id,
                      FreeList(model));
  }
  const Accelerator& accelerator = found->second;
  if (IsAvailable(accelerator)) return absl::OkStatus();
  if (accelerator.vpod) {
    return RefuseVpod(Reason::kAcceleratorTaken, name, "accelerator {} belongs to vpod {}; {}", id,
                      Quoted(accelerator.vpod->record.name), FreeList(model));
  }
  const std::string& node = accelerator.node->name;
  const std::string cause =
      accelerator.leaving    ? fmt::format("is quarantined until {} confirms that it left vpod {}",
                                           node, Quoted(accelerator.leaving->record.name))
      : accelerator.reported ? accelerator.trouble
      : accelerator.node->contact == Contact::kConnected
          ? fmt::format("is missing from {}", node)
          : fmt::format("is on {}, which is unreachable", node);
  return RefuseVpod(Reason::kAcceleratorUnavailable, name, "accelerator {} {}; {}", id, cause,
                    FreeList(model));
}

absl::StatusOr<IdSet> ChooseMembers(const Model& model, const CreateVpod& request) {
  IdSet members;
  for (uint32_t id : request.accelerators) members.emplace(static_cast<uint16_t>(id));
  for (AcceleratorId id : members) RETURN_IF_ERROR(CheckAvailable(model, request.name, id));
  if (request.size == 0) return members;

  std::vector<Candidate> candidates;
  for (const auto& [id, accelerator] : model.accelerators) {
    if (!IsAvailable(accelerator)) continue;
    const size_t dead_links = accelerator.ports.size() - accelerator.usable_planes.size();
    candidates.push_back({id, accelerator.node->slot, dead_links});
  }
  if (candidates.size() < request.size) {
    return RefuseVpod(Reason::kNotEnoughFree, request.name,
                      "needs {} accelerators, but only {} are free; ask for fewer; {}",
                      request.size, candidates.size(), FreeList(model));
  }
  return Place(std::move(candidates), request.size);
}

// Goes round the range, so that a VLAN rests as long as it can.
std::optional<VlanId> ChooseVlan(const Model& model, VpodId vpod) {
  std::set<VlanId> taken;
  for (const auto& [id, other] : model.vpods) taken.insert(other.record.vlan);
  const auto held = [&](VlanId vlan) {
    return std::ranges::any_of(
        model.switches, [&](const auto& entry) { return entry.second.vlans.contains(vlan); });
  };
  const uint64_t first = model.settings.first_vlan.value();
  const uint64_t count = model.settings.last_vlan.value() - first + 1;
  for (uint64_t i = 0; i < count; ++i) {
    const VlanId vlan(static_cast<uint16_t>(first + (vpod.value() - 1 + i) % count));
    if (!taken.contains(vlan) && !held(vlan)) return vlan;
  }
  return std::nullopt;
}

IntentChange BeginChange(const Model& model) {
  IntentChange change{.fabric = model.fabric};
  change.fabric->revision = model.fabric.revision.Next();
  change.fabric->established = true;
  return change;
}

// Whoever was granted the vPod and is not among `members` becomes a leaver.
void SetMembers(const Model& model, VpodRecord& record, IdSet members) {
  for (AcceleratorId id : record.members) {
    if (!members.contains(id) && model.accelerators.at(id).granted()) record.leavers.insert(id);
  }
  record.members = std::move(members);
}

}  // namespace

absl::StatusOr<IntentChange> PlanChange(const Model& model, const CreateVpod& request) {
  RETURN_IF_ERROR(CheckForm(request));
  RETURN_IF_ERROR(CheckWritable(model, request.name));
  if (const Vpod* other = model.FindVpod(request.name)) {
    return RefuseVpod(Reason::kNameTaken, request.name, "{}",
                      other->live() ? "already exists; choose another name, or delete it first"
                                    : "is still being deleted; wait, or choose another name");
  }
  ASSIGN_OR_RETURN(IdSet members, ChooseMembers(model, request));
  const VpodId id = model.fabric.next_vpod;
  const std::optional<VlanId> vlan = ChooseVlan(model, id);
  if (!vlan) {
    return RefuseVpod(Reason::kNotEnoughFree, request.name,
                      "VLANs {}-{} are all in use, or held by unreachable devices; delete a vpod, "
                      "or repair those devices",
                      model.settings.first_vlan, model.settings.last_vlan);
  }
  IntentChange change = BeginChange(model);
  change.fabric->next_vpod = id.Next();
  change.vpods[id] = VpodRecord{.name = request.name,
                                .vlan = *vlan,
                                .members = std::move(members),
                                .labels = request.labels,
                                .revision = change.fabric->revision,
                                .created = model.now};
  return change;
}

absl::StatusOr<IntentChange> PlanChange(const Model& model, const DeleteVpod& request) {
  RETURN_IF_ERROR(CheckWritable(model, request.name));
  const Vpod* vpod = model.FindVpod(request.name);
  if (!vpod) return NoSuchVpod(request.name);
  if (!request.etag.empty() && request.etag != VpodEtag(model.fabric.id, vpod->record)) {
    return RefuseVpod(Reason::kEtagMismatch, request.name,
                      "it has changed since etag {}; read it again", Quoted(request.etag));
  }
  if (!vpod->live()) return IntentChange{.vpods = {{vpod->id, vpod->record}}};

  uint64_t windows = 0;
  for (AcceleratorId id : vpod->record.members) {
    const Accelerator& member = model.accelerators.at(id);
    // Removal never needs a silent node's help.
    if (member.reported) windows += member.open_windows;
  }
  if (windows > 0 && !request.force) {
    return RefuseVpod(Reason::kVpodBusy, request.name,
                      "programs have {} open window{} in it; stop them, or use --force", windows,
                      windows == 1 ? "" : "s");
  }
  IntentChange change = BeginChange(model);
  VpodRecord record = vpod->record;
  SetMembers(model, record, {});
  record.phase = VpodPhase::kDeleting;
  record.revision = change.fabric->revision;
  change.vpods[vpod->id] = std::move(record);
  return change;
}

std::string VpodUid(FabricId fabric, VpodId vpod) { return fmt::format("{:08x}-{}", fabric, vpod); }

std::string VpodEtag(FabricId fabric, const VpodRecord& record) {
  return fmt::format("{:08x}.{}", fabric, record.revision);
}

absl::Status NoSuchVpod(const std::string& name) {
  return RefuseVpod(Reason::kNotFound, name, "not found; see `ualctl vpod list`");
}

}  // namespace ualink

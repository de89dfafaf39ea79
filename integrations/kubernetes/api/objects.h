// SPDX-License-Identifier: Apache-2.0
#pragma once

// The parts of Kubernetes's objects that the driver reads, and the names that its two roles share.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "integrations/kubernetes/api/client.h"

namespace ualink::dra {

inline constexpr char kDriver[] = "ualink.org";
inline constexpr char kAcceleratorClass[] = "accelerator.ualink.org";
inline constexpr char kVpodClass[] = "vpod.ualink.org";
inline constexpr char kResourceApi[] = "/apis/resource.k8s.io/v1";

struct Metadata {
  explicit Metadata(const Json& object);
  static bool IsRelevant(const Json&) { return true; }

  // "namespace/name"
  std::string FullName() const { return name_space + '/' + name; }
  // The metadata of a patch that applies to this version alone.
  Json Precondition() const { return {{"resourceVersion", std::to_string(version)}}; }

  std::string name_space;
  std::string name;
  std::string uid;
  std::string created;  // sorts as the time does
  uint64_t version = 0;
  bool deleting = false;
};

struct Condition {
  bool holds = false;
  std::string reason;  // one word
  std::string message;
  bool operator==(const Condition&) const = default;
};

// What the controller says of an allocated device, in the status of its claim.
struct DeviceStatus {
  std::map<std::string, Condition> conditions;  // by type
  std::map<std::string, std::string> data;
  bool operator==(const DeviceStatus&) const = default;

  bool Holds(const std::string& type) const;
  // Empty if it is absent.
  std::string Data(const std::string& key) const;
};

// Of an accelerator: a container may have it now. The node role waits for this.
inline constexpr char kReady[] = "Ready";
// Of an accelerator or a vPod.
inline constexpr char kHealthy[] = "Healthy";
// Of a vPod: the job has reached its size. Once true, it stays so.
inline constexpr char kAssembled[] = "Assembled";
// Of a vPod: the job is giving back what it holds.
inline constexpr char kFailed[] = "Failed";

// Keys of an accelerator's data.
inline constexpr char kGuidKey[] = "guid";
inline constexpr char kRackKey[] = "rack";
inline constexpr char kVpodKey[] = "vpod";
inline constexpr char kMembersKey[] = "vpodAccelerators";

// An accelerator's name in its node's pool has its ID.
std::string DeviceName(uint32_t id);
std::optional<uint32_t> AcceleratorIdOf(const std::string& device_name);

struct Claim : Metadata {
  struct Device {
    std::string request;
    std::string pool;
    std::string name;
    DeviceStatus status;
  };

  explicit Claim(const Json& object);
  std::string Path() const;
  bool is_vpod() const { return !vpod_request.empty(); }

  std::string vpod_request;  // the name of its request for the class of vPods, if it has one
  size_t requests = 0;
  size_t accelerators_requested = 0;
  bool wants_whole_node = false;       // a request is for all of a node's, and so has no count
  std::vector<Json> parameters;        // those for this driver
  std::vector<Device> devices;         // this driver's, once it is allocated
  std::set<std::string> reserved_for;  // the pods' UIDs
  Json all_device_statuses;            // as stored, with other drivers'
};

struct Pod : Metadata {
  explicit Pod(const Json& object);
  static bool IsRelevant(const Json& object);

  std::string node;  // empty until it is bound
  std::string phase;
  std::string owner;                // the UID of the Job or the like that made it, if any
  std::vector<std::string> claims;  // a name is empty until its template has been expanded
};

// An accelerator as the scheduler sees it.
struct Offer {
  uint32_t id = 0;
  uint32_t index = 0;
  uint32_t stations = 0;
  uint32_t bandwidth_percent = 0;
  std::string guid;
  std::string rack;
  bool operator==(const Offer&) const = default;

  Json ToDevice() const;
};

// A node's ResourceSlice, which is also its whole pool.
struct Slice : Metadata {
  explicit Slice(const Json& object);

  std::string node;
  int64_t generation = 0;
  std::vector<Offer> offers;
};

// This driver's slices, or only a node's, as Mirror takes a collection.
std::string SliceCollection(const std::string& node = "");

}  // namespace ualink::dra

// SPDX-License-Identifier: Apache-2.0
#include "tests/support/lab_accelerator.h"

#include <net/if.h>

#include "common/base/status_macros.h"
#include "lab/uallab/process.h"
#include "tests/support/lab_encapsulation.h"

namespace ualink {
namespace {

// Zero for each that the nest lacks.
LabAccelerator::Counters ParseCounters(nlattr* nest) {
  LabAccelerator::Counters values = {};
  for (int type = UALINK_CNT_TX_FRAMES; type <= UALINK_CNT_MAX; ++type) {
    values[type] = Attributes(nest).Get<uint64_t>(type);
  }
  return values;
}

}  // namespace

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

Driver OpenDriver(const std::string& host) {
  absl::StatusOr<Driver> driver;
  Must(lab::InNamespace(host, [&] { return (driver = Driver::Open()).status(); }));
  return *std::move(driver);
}

LabAccelerator::LabAccelerator(Driver& driver, std::string host, uint16_t id,
                               std::vector<std::string> ports, VpodId vpod, const IdBitmap& members)
    : driver_(driver),
      host_(std::move(host)),
      ports_(std::move(ports)),
      settings_{.id = AcceleratorId(id), .vpod = vpod, .members = members} {
  settings_.encapsulation = LabEncapsulation();
  for (size_t port = 0; port < ports_.size(); ++port) {
    settings_.ports.push_back({.plane = PlaneId(port)});
  }
  // A test that crashed leaves its accelerators behind.
  driver_.Delete(guid()).IgnoreError();
  Create();
}

LabAccelerator::~LabAccelerator() { driver_.Delete(guid()).IgnoreError(); }

void LabAccelerator::Create() {
  Must(lab::InNamespace(host_, [&]() -> absl::Status {
    RETURN_IF_ERROR(driver_.Create(guid(), ports_.size(), 1));
    for (uint32_t port = 0; port < ports_.size(); ++port) {
      RETURN_IF_ERROR(driver_.Bind(guid(), port, if_nametoindex(ports_[port].c_str())));
    }
    return driver_.Set(guid(), settings_);
  }));
}

std::map<uint16_t, std::string> DevicePaths(Driver& driver) {
  std::map<uint16_t, std::string> paths;
  Must(driver.Dump(UALINK_CMD_ACCEL_GET, {}, [&](uint8_t, const Attributes& message) {
    paths[message.Get<uint16_t>(UALINK_A_ID)] =
        "/dev/ualink" + std::to_string(message.Get<uint32_t>(UALINK_A_DEVICE_INDEX));
  }));
  return paths;
}

void LabAccelerator::Delete() { Must(driver_.Delete(guid())); }

void LabAccelerator::Change(const std::function<void(Driver::Settings&)>& edit,
                            std::optional<Driver::Secret> secret) {
  edit(settings_);
  Must(driver_.Set(guid(), settings_, secret));
}

void LabAccelerator::VisitSelf(const std::function<void(const Attributes&)>& visit) const {
  Must(driver_.Dump(UALINK_CMD_ACCEL_GET, {}, [&](uint8_t, const Attributes& message) {
    if (message.Get<uint64_t>(UALINK_A_GUID) == guid().value()) visit(message);
  }));
}

LabAccelerator::Counters LabAccelerator::AllCounters() const {
  Counters values = {};
  VisitSelf([&](const Attributes& self) { values = ParseCounters(self.Find(UALINK_A_COUNTERS)); });
  return values;
}

std::vector<uint64_t> LabAccelerator::PortCounters(ualink_counter counter) const {
  std::vector<uint64_t> values;
  Must(driver_.Dump(UALINK_CMD_PORT_GET, guid(), [&](uint8_t, const Attributes& message) {
    const Attributes port(message.Find(UALINK_A_PORT));
    values.push_back(Attributes(port.Find(UALINK_A_PORT_COUNTERS)).Get<uint64_t>(counter));
  }));
  return values;
}

std::vector<LabAccelerator::Peer> LabAccelerator::Peers() const {
  std::vector<Peer> peers;
  Must(driver_.Dump(UALINK_CMD_PEER_GET, guid(), [&](uint8_t, const Attributes& message) {
    const Attributes fields(message.Find(UALINK_A_PEER));
    peers.push_back({.id = fields.Get<uint16_t>(UALINK_A_PEER_ID),
                     .memory = fields.Get<uint32_t>(UALINK_A_PEER_MEMORY),
                     .active = fields.Find(UALINK_A_PEER_ACTIVE) != nullptr,
                     .paths = std::string(fields.Bytes(UALINK_A_PEER_PATHS)),
                     .counters = ParseCounters(fields.Find(UALINK_A_PEER_COUNTERS))});
  }));
  return peers;
}

LabAccelerator::Peer LabAccelerator::PeerOf(const LabAccelerator& other) const {
  for (const Peer& peer : Peers()) {
    if (peer.id == other.id()) return peer;
  }
  return {};
}

}  // namespace ualink

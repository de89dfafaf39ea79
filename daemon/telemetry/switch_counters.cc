// SPDX-License-Identifier: Apache-2.0
#include "daemon/telemetry/switch_counters.h"

#include <atomic>
#include <future>

#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/gnmi/locator.h"
#include "daemon/gnmi/wire.h"
#include "daemon/manager/openconfig/connection.h"
#include "daemon/manager/openconfig/requests.h"
#include "daemon/telemetry/counter_fields.h"
#include "gnmi/gnmi_packed.pb.h"

namespace ualink {
namespace {

// Far above any switch's, and a bound on one that never stops sending.
constexpr size_t kMaxUpdates = 1 << 20;

// A sample's leaves, which may come in any order and more than once.
struct PortLeaves {
  AcceleratorId accelerator;
  size_t port = 0;
  std::map<oc::Field, uint64_t> values;
};
using Ports = std::map<std::string, PortLeaves>;

FrameCounts ToCounts(std::map<oc::Field, uint64_t>& values) {
  using enum oc::Field;
  return {.tx_frames = values[kOutPackets],
          .tx_bytes = values[kOutOctets],
          .rx_frames = values[kInPackets],
          .rx_bytes = values[kInOctets],
          .tx_dropped = AddCapped(values[kOutDiscards], values[kOutErrors]),
          // The errors ought to include the bad checksums, but some switches keep only one of them.
          .rx_damaged = std::max(values[kInErrors], values[kInFcsErrors]),
          .rx_dropped = values[kInDiscards]};
}

Ports PortsOf(const Snapshot& snapshot, SwitchPosition position) {
  Ports ports;
  for (const auto& [id, view] : snapshot.accelerators) {
    for (size_t port = 0; port < view->links.size(); ++port) {
      const LinkView& link = view->links[port];
      if (link.far_switch == position) ports[link.switch_port] = {id, port};
    }
  }
  return ports;
}

gnmi::SubscribeRequest MakeRequest(const gnmi::CapabilityResponse& capabilities) {
  gnmi::SubscribeRequest request;
  gnmi::SubscriptionList& list = *request.mutable_subscribe();
  list.set_mode(gnmi::SubscriptionList::ONCE);
  list.set_encoding(openconfig::MakeSubscription(capabilities).subscribe().encoding());
  const oc::Location leaf = {oc::LeavesOf(oc::Field::kInOctets).back(), {std::string(oc::kAnyKey)}};
  oc::EncodePath(oc::Enclosing(leaf, "counters"), *list.add_subscription()->mutable_path());
  return request;
}

// What is not a counter of a known port, or is ill-formed, is passed over.
void Take(const oc::packed::Notification& notification, Ports& ports) {
  const oc::Locator locator(notification.prefix());
  std::vector<oc::Location> tops;
  std::vector<oc::Reading> leaves;
  for (const oc::packed::Update& update : notification.update()) {
    leaves.clear();
    if (!locator.Locate(update.path(), tops).ok() || tops.size() != 1 ||
        !oc::DecodeValue(tops[0], update.val(), oc::Unknown::kSkip, leaves).ok()) {
      continue;
    }
    for (const auto& [at, value] : leaves) {
      if (!value || !oc::IsCounter(at.node->leaf->field)) continue;
      const auto port = ports.find(std::string(at.keys[0]));
      if (port != ports.end())
        port->second.values[at.node->leaf->field] = std::get<uint64_t>(*value);
    }
  }
}

// One connection to one switch. After a failure it is replaced.
class SwitchReader {
 public:
  SwitchReader(TelemetryHub& hub, SwitchPosition position, const Address& address)
      : hub_(hub), position_(position), connection_(openconfig::Connection::To(address, {})) {}
  ~SwitchReader() { connection_->Cancel(); }

  void Start() {
    reading_ = std::async(std::launch::async, [this] { return Read(); });
  }

  // The outcome of Start, once; nothing while it is under way.
  std::optional<absl::Status> Poll() {
    if (!busy() || reading_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return {};
    return reading_.get();
  }
  bool busy() const { return reading_.valid(); }

 private:
  absl::Status Read() {
    if (!request_) {
      gnmi::CapabilityResponse capabilities;
      RETURN_IF_ERROR(connection_->Capabilities(capabilities));
      request_ = MakeRequest(capabilities);
    }
    Ports ports = PortsOf(*hub_.snapshot(), position_);
    size_t updates = 0;
    bool whole = false;
    const absl::Status end =
        connection_->Subscribe(*request_, [&](const oc::packed::SubscribeResponse& response) {
          updates += 1 + static_cast<size_t>(response.update().update_size());
          if (updates > kMaxUpdates)
            return absl::ResourceExhaustedError("it sends too many values");
          Take(response.update(), ports);
          whole = response.sync_response();
          return whole ? absl::CancelledError() : absl::OkStatus();
        });
    if (!whole) return end;

    std::vector<SwitchPortSample> samples;
    for (auto& [name, port] : ports) {
      if (port.values.empty()) continue;
      samples.push_back({port.accelerator, port.port, name, ToCounts(port.values)});
    }
    hub_.AddSwitchSamples(position_, samples);
    return absl::OkStatus();
  }

  TelemetryHub& hub_;
  const SwitchPosition position_;
  const std::unique_ptr<openconfig::Connection> connection_;
  std::optional<gnmi::SubscribeRequest> request_;
  std::future<absl::Status> reading_;
};

class SwitchSampler final : public CounterSource {
 public:
  explicit SwitchSampler(TelemetryHub& hub) : hub_(hub) {}

  void Tick() override {
    const auto snapshot = hub_.snapshot();
    // So only an address that the manager was allowed to dial is dialled.
    std::erase_if(switches_, [&](const auto& entry) {
      const auto view = snapshot->switches.find(entry.first);
      return view == snapshot->switches.end() || !view->second->answers ||
             view->second->address != entry.second.address;
    });
    const Time now = hub_.now();
    const Duration interval = hub_.pacing().switch_interval;
    int64_t index = 0;
    for (const auto& [position, view] : snapshot->switches) {
      if (!view->answers) continue;
      // The first readings are spread over the interval, and so the later ones are too.
      const Time first = now + interval * index++ / std::ssize(snapshot->switches);
      Sample(*view, switches_.try_emplace(position, Sampled{view->address, first}).first->second,
             now, interval);
    }
  }

 private:
  struct Sampled {
    std::string address;
    Time due;
    std::unique_ptr<SwitchReader> reader;
    absl::Status trouble;
  };

  void Sample(const SwitchView& view, Sampled& device, Time now, Duration interval) {
    if (const auto status = device.reader ? device.reader->Poll() : std::nullopt) {
      if (std::exchange(device.trouble, *status).code() != status->code() && !status->ok()) {
        LogWarning("switch {}: cannot read its counters: {}; trying again", view.name, *status);
      }
      if (!status->ok()) device.reader.reset();
    }
    if (now < device.due || (device.reader && device.reader->busy())) return;
    device.due = now + interval;
    if (!device.reader) {
      const absl::StatusOr<Address> address = ParseAddress(view.address);
      if (!address.ok()) return;
      device.reader = std::make_unique<SwitchReader>(hub_, view.position, *address);
    }
    device.reader->Start();
  }

  TelemetryHub& hub_;
  std::map<SwitchPosition, Sampled> switches_;
};

}  // namespace

std::unique_ptr<CounterSource> SampleSwitches(TelemetryHub& hub) {
  return std::make_unique<SwitchSampler>(hub);
}

}  // namespace ualink

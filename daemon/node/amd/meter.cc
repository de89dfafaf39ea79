// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/meter.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <thread>

#include "common/base/status_macros.h"
#include "common/base/unique_fd.h"

namespace ualink::amd {
namespace {

using namespace std::chrono_literals;
using PortCounters = std::map<PortNumber, std::vector<ifoe_counter>>;

constexpr auto kPingTimeout = 5s;
constexpr auto kLongestPingPause = 50ms;
// The driver writes an entry for every category that it knows, and later versions know more than
// eight.
constexpr size_t kMaxCategories = 32;

__u64 PointerTo(void* memory) { return reinterpret_cast<uintptr_t>(memory); }

// A buffer for one category of counters.
struct CounterBuffer {
  CounterBuffer() {
    for (size_t i = 0; i < parts.size(); ++i) parts[i].counters_ptr = PointerTo(counters[i].data());
  }

  std::array<ifoe_counted_part, IFOE_MAX_PORTS> parts{};
  std::array<std::array<ifoe_counter, IFOE_MAX_COUNTERS>, IFOE_MAX_PORTS> counters;
};

std::optional<uint64_t> FindCounter(std::span<const ifoe_counter> counters, __u64 id) {
  const auto found = std::ranges::find(counters, id, &ifoe_counter::id);
  return found == counters.end() ? std::nullopt : std::optional<uint64_t>(found->value);
}

// A wrong symbol is taken to have one wrong bit, as most do.
PortHealth ToPortHealth(std::span<const ifoe_counter> counters) {
  PortHealth health = {.uncorrectable_blocks = FindCounter(counters, IFOE_FEC_UNCORRECTABLE)};
  for (uint64_t symbols = 1; symbols <= IFOE_MAX_CORRECTED_SYMBOLS; ++symbols) {
    const std::optional<uint64_t> blocks = FindCounter(counters, IFOE_FEC_HISTOGRAM + symbols);
    if (!blocks) continue;
    health.corrected_blocks = health.corrected_blocks.value_or(0) + *blocks;
    health.corrected_bits = health.corrected_bits.value_or(0) + *blocks * symbols;
  }
  return health;
}

FrameCounts ToFrameCounts(std::span<const ifoe_counter> counters) {
  const auto value = [&](ifoe_counter_id id) { return FindCounter(counters, id).value_or(0); };
  return {.tx_frames = value(IFOE_TX_FRAMES),
          .tx_bytes = value(IFOE_TX_BYTES),
          .rx_frames = value(IFOE_RX_FRAMES),
          .rx_bytes = value(IFOE_RX_BYTES),
          .tx_dropped = value(IFOE_TX_ABORTED),
          .rx_damaged = value(IFOE_RX_BAD_FCS),
          .rx_dropped = value(IFOE_RX_DROPPED)};
}

}  // namespace

// The open character device. Any of its calls may hang.
class Meter::File {
 public:
  absl::Status Open(uint32_t device, const std::string& pci_address) {
    const std::string path = fmt::format("/dev/{}{}", IFOE_NODE_PREFIX, device);
    fd_ = UniqueFd(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!fd_.valid()) {
      return absl::UnavailableError(fmt::format(
          "cannot open {}: {}; check the unit's DeviceAllow=", path, std::strerror(errno)));
    }
    ifoe_connect request = {};
    pci_address.copy(request.pci_address, sizeof request.pci_address - 1);
    RETURN_IF_ERROR(Control("find the device", IFOE_IOC_CONNECT, &request));
    device_ = request.device;
    return absl::OkStatus();
  }

  absl::StatusOr<PortCounters> ReadCounters(int category) {
    if (!counting_) {
      ifoe_choose_counters choice = {
          .categories = 1U << IFOE_COUNTERS_OF_PORTS | 1U << IFOE_COUNTERS_OF_FEC,
          .device = device_};
      RETURN_IF_ERROR(Control("ask for counters", IFOE_IOC_CHOOSE_COUNTERS, &choice));
      counting_ = true;
    }
    const auto ports = std::make_unique<CounterBuffer>();
    const auto unwanted = std::make_unique<CounterBuffer>();
    std::array<ifoe_counter_set, kMaxCategories> sets{};
    for (ifoe_counter_set& set : sets) set.parts_ptr = PointerTo(unwanted->parts.data());
    sets[category].parts_ptr = PointerTo(ports->parts.data());
    ifoe_read_counters request = {.sets_ptr = PointerTo(sets.data()), .device = device_};
    RETURN_IF_ERROR(Control("read the counters", IFOE_IOC_READ_COUNTERS, &request));

    PortCounters counts;
    for (size_t i = 0; i < sets[category].count && i < IFOE_MAX_PORTS; ++i) {
      const size_t size = std::min<size_t>(ports->parts[i].count, IFOE_MAX_COUNTERS);
      counts[PortNumber(ports->parts[i].index)].assign(ports->counters[i].begin(),
                                                       ports->counters[i].begin() + size);
    }
    return counts;
  }

  absl::StatusOr<ifoe_port_result> Ping(PortNumber port, AcceleratorId peer, uint32_t count) {
    ifoe_new_ping request = {.device = device_,
                             .one_peer = 1,
                             .one_port = 1,
                             .as_requests = 1,
                             .peer = peer.value(),
                             .port = port.value(),
                             .count = count};
    RETURN_IF_ERROR(Control("prepare a ping", IFOE_IOC_NEW_PING, &request));
    ifoe_ping_handle ping = {.device = device_, .handle = request.handle};
    absl::StatusOr<ifoe_port_result> result = RunPing(ping);
    RETURN_IF_ERROR(Control("end a ping", IFOE_IOC_END_PING, &ping));
    return result;
  }

 private:
  absl::Status Control(const char* what, unsigned long command, void* argument) const {
    if (ioctl(fd_.get(), command, argument) == 0) return absl::OkStatus();
    return absl::UnavailableError(fmt::format("cannot {}: {}", what, std::strerror(errno)));
  }

  absl::StatusOr<ifoe_port_result> RunPing(ifoe_ping_handle ping) const {
    RETURN_IF_ERROR(Control("start a ping", IFOE_IOC_START_PING, &ping));
    const auto deadline = std::chrono::steady_clock::now() + kPingTimeout;
    for (auto pause = 1ms;; pause = std::min(pause * 2, kLongestPingPause)) {
      ifoe_read_ping progress = {.device = device_, .handle = ping.handle};
      RETURN_IF_ERROR(Control("follow a ping", IFOE_IOC_READ_PING, &progress));
      if (progress.complete) break;
      if (std::chrono::steady_clock::now() > deadline) {
        return absl::UnavailableError("the firmware does not finish a ping");
      }
      std::this_thread::sleep_for(pause);
    }
    ifoe_port_result port = {.flags = IFOE_PING_NOT_RUN};
    ifoe_peer_result peer = {.ports_ptr = PointerTo(&port)};
    ifoe_read_ping request = {.device = device_,
                              .handle = ping.handle,
                              .peers = 1,
                              .ports = 1,
                              .peers_ptr = PointerTo(&peer)};
    RETURN_IF_ERROR(Control("read a ping", IFOE_IOC_READ_PING, &request));
    return port;
  }

  UniqueFd fd_;
  __s32 device_ = 0;
  bool counting_ = false;
};

absl::Status Meter::Open(uint32_t device) {
  if (file_) return absl::OkStatus();
  const auto file = std::make_shared<File>();
  RETURN_IF_ERROR(
      calls_.Run([file, device, address = pci_address_] { return file->Open(device, address); }));
  file_ = file;
  return absl::OkStatus();
}

template <typename Result>
absl::StatusOr<std::map<PortNumber, Result>> Meter::Read(
    uint32_t device, int category, Result (*parse)(std::span<const ifoe_counter>)) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Open(device));
  const auto ports = calls_.Run([file = file_, category] { return file->ReadCounters(category); });
  if (!ports.ok()) {
    file_.reset();
    return ports.status();
  }
  std::map<PortNumber, Result> results;
  for (const auto& [port, counters] : *ports) results[port] = parse(counters);
  return results;
}

absl::StatusOr<std::map<PortNumber, FrameCounts>> Meter::ReadCounters(uint32_t device) {
  return Read(device, IFOE_COUNTERS_OF_PORTS, ToFrameCounts);
}

absl::StatusOr<std::map<PortNumber, PortHealth>> Meter::ReadFec(uint32_t device) {
  return Read(device, IFOE_COUNTERS_OF_FEC, ToPortHealth);
}

absl::Status Meter::Ping(uint32_t device, PortNumber port, uint32_t count, PathProbe& path) {
  count = std::min<uint32_t>(count, IFOE_MAX_PINGS);
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Open(device));
  const auto result = calls_.Run(
      [file = file_, port, peer = path.peer, count] { return file->Ping(port, peer, count); });
  if (!result.ok()) {
    file_.reset();
    return result.status();
  }
  path.sent = (result->flags & IFOE_PING_NOT_RUN) != 0 ? 0 : count;
  path.answered = path.sent - std::min<uint32_t>(path.sent, result->lost_requests);
  return absl::OkStatus();
}

}  // namespace ualink::amd

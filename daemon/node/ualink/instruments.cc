// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/instruments.h"

#include "common/base/status_macros.h"
#include "common/domain/probe_schedule.h"
#include "daemon/node/ualink/driver.h"
#include "daemon/node/ualink/ethtool.h"
#include "lib/perf/rank.h"

namespace ualink {
namespace {

static_assert(ProbeSchedule::kBackoffTimeout <=
              std::chrono::milliseconds(UALINK_MAX_PING_TIMEOUT_MS));
static_assert(Instruments::kMaxPathsInPing <= UALINK_MAX_PING_PATHS);

FrameCounts ParseCounters(const Attributes& counters) {
  const auto sum = [&](std::initializer_list<ualink_counter> types) {
    uint64_t total = 0;
    for (const ualink_counter type : types) total += counters.Get<uint64_t>(type);
    return total;
  };
  return {
      .tx_frames = sum({UALINK_CNT_TX_FRAMES}),
      .tx_bytes = sum({UALINK_CNT_TX_BYTES}),
      .rx_frames = sum({UALINK_CNT_RX_FRAMES}),
      .rx_bytes = sum({UALINK_CNT_RX_BYTES}),
      .tx_lost = sum({UALINK_CNT_TX_LOST}),
      .tx_dropped = sum({UALINK_CNT_TX_DROPPED}),
      .rx_damaged = sum({UALINK_CNT_RX_BAD_CRC, UALINK_CNT_RX_BAD_TAG, UALINK_CNT_RX_MALFORMED}),
      .rx_dropped =
          sum({UALINK_CNT_RX_UNSUPPORTED, UALINK_CNT_RX_WRONG_DESTINATION, UALINK_CNT_RX_BAD_SOURCE,
               UALINK_CNT_RX_WRONG_VPOD, UALINK_CNT_RX_NOT_MEMBER, UALINK_CNT_RX_NOT_ENCRYPTED,
               UALINK_CNT_RX_NO_KEY, UALINK_CNT_RX_OLD_INCARNATION, UALINK_CNT_RX_KEY_BACKLOG}),
      .reduced_bytes = sum({UALINK_CNT_REDUCED_BYTES}),
      .reduce_failures = sum({UALINK_CNT_REDUCE_FAILURES})};
}

class UalinkAllReduceMember final : public AllReduceMember {
 public:
  explicit UalinkAllReduceMember(const AllReducePosition& position)
      : rank_(Open(position), position.index, position.members, position.bytes / sizeof(float),
              UALINK_REDUCER_AUTO) {}

  std::string handle() const override { return FormatHandle(rank_.handle()); }

  absl::StatusOr<std::chrono::nanoseconds> Run(const std::string& next_handle, uint32_t rounds,
                                               const std::atomic<bool>& give_up) override try {
    const std::optional<Handle> next = ParseHandle(next_handle);
    if (!next) return absl::InvalidArgumentError("the next member gave no valid handle");
    return rank_.Run(*next, give_up, [&](uint64_t done) { return done >= rounds; }).reducing;
  } catch (const perf::CalledOff&) {
    return absl::CancelledError("it was called off");
  } catch (const std::runtime_error& error) {
    return absl::UnavailableError(error.what());
  }

 private:
  static perf::Accelerator Open(const AllReducePosition& position) {
    perf::Accelerator accelerator(fmt::to_string(position.accelerator));
    if (accelerator.device.Query().vpod_id != position.vpod.value()) {
      throw std::runtime_error(
          fmt::format("accelerator {} has left the vPod", position.accelerator));
    }
    return accelerator;
  }

  perf::Rank rank_;
};

class UalinkInstruments final : public Instruments {
 public:
  absl::StatusOr<std::vector<FrameCounts>> ReadCounters(const std::string& guid) override {
    ASSIGN_OR_RETURN(Driver driver, Driver::Open());
    std::vector<FrameCounts> ports;
    RETURN_IF_ERROR(
        driver.Dump(UALINK_CMD_PORT_GET, ParseGuid(guid), [&](uint8_t, const Attributes& message) {
          const Attributes port(message.Find(UALINK_A_PORT));
          ports.push_back(ParseCounters(Attributes(port.Find(UALINK_A_PORT_COUNTERS))));
        }));
    return ports;
  }

  absl::StatusOr<AcceleratorHealth> ReadHealth(const std::string& guid) override {
    ASSIGN_OR_RETURN(Driver driver, Driver::Open());
    std::vector<uint32_t> devices;
    RETURN_IF_ERROR(
        driver.Dump(UALINK_CMD_PORT_GET, ParseGuid(guid), [&](uint8_t, const Attributes& message) {
          devices.push_back(
              Attributes(message.Find(UALINK_A_PORT)).Get<uint32_t>(UALINK_A_PORT_IFINDEX));
        }));
    ASSIGN_OR_RETURN(Ethtool ethtool, Ethtool::Open());
    AcceleratorHealth health;
    for (const uint32_t ifindex : devices)
      health.ports.push_back(ifindex == 0 ? PortHealth() : ethtool.ReadHealth(ifindex));
    return health;
  }

  absl::Status Ping(const std::string& guid, std::span<PathProbe> paths, uint32_t count,
                    Duration timeout) override {
    ASSIGN_OR_RETURN(Driver driver, Driver::Open());
    const absl::Status status =
        driver.Ping(ParseGuid(guid).value_or(Guid()), paths, count, timeout);
    if (!absl::IsUnimplemented(status)) return status;
    return absl::UnimplementedError("the loaded driver cannot ping; run ualink-reload there");
  }

  absl::StatusOr<std::unique_ptr<AllReduceMember>> JoinAllReduce(
      const AllReducePosition& position) override try {
    return std::make_unique<UalinkAllReduceMember>(position);
  } catch (const std::runtime_error& error) {
    return absl::UnavailableError(error.what());
  }
};

}  // namespace

std::unique_ptr<Instruments> MakeUalinkInstruments() {
  return std::make_unique<UalinkInstruments>();
}

}  // namespace ualink

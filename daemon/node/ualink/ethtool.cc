// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/ethtool.h"

#include <linux/ethtool_netlink.h>

#include "common/base/status_macros.h"
#include "daemon/node/ualink/transceiver.h"

namespace ualink {
namespace {

// The total comes first, and then perhaps each lane's. The array is empty if nothing is counted.
std::optional<uint64_t> TotalOf(const Attributes& statistics, int type) {
  if (statistics.Bytes(type).size() < sizeof(uint64_t)) return std::nullopt;
  return statistics.Get<uint64_t>(type);
}

}  // namespace

absl::StatusOr<Ethtool> Ethtool::Open() {
  ASSIGN_OR_RETURN(GenlSocket socket, GenlSocket::Open(ETHTOOL_GENL_NAME, ETHTOOL_GENL_VERSION));
  return Ethtool(std::move(socket));
}

NlMessage Ethtool::NewRequest(uint8_t command, int header, uint32_t ifindex, uint32_t flags) const {
  NlMessage request = socket_.NewRequest(command, /*capacity=*/256);
  nlattr* nest = nla_nest_start(request.get(), header | NLA_F_NESTED);
  nla_put_u32(request.get(), ETHTOOL_A_HEADER_DEV_INDEX, ifindex);
  nla_put_u32(request.get(), ETHTOOL_A_HEADER_FLAGS, flags);
  nla_nest_end(request.get(), nest);
  return request;
}

// A request that fails leaves its values out, since that is how a driver says that it lacks them.
PortHealth Ethtool::ReadHealth(uint32_t ifindex) {
  PortHealth health = ReadTransceiver([&](ModuleHalf half) {
    const NlMessage request =
        NewRequest(ETHTOOL_MSG_MODULE_EEPROM_GET, ETHTOOL_A_MODULE_EEPROM_HEADER, ifindex, 0);
    nla_put_u32(request.get(), ETHTOOL_A_MODULE_EEPROM_OFFSET, half.offset);
    nla_put_u32(request.get(), ETHTOOL_A_MODULE_EEPROM_LENGTH, ModuleHalf::kBytes);
    nla_put_u8(request.get(), ETHTOOL_A_MODULE_EEPROM_PAGE, half.page);
    nla_put_u8(request.get(), ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, half.i2c_address);
    std::string bytes;
    const auto take = [&](uint8_t, const Attributes& reply) {
      bytes = reply.Bytes(ETHTOOL_A_MODULE_EEPROM_DATA);
    };
    socket_.Call(request, take).IgnoreError();
    return bytes;
  });
  const auto take_counts = [&](uint8_t, const Attributes& reply) {
    const Attributes statistics(reply.Find(ETHTOOL_A_FEC_STATS));
    health.corrected_blocks = TotalOf(statistics, ETHTOOL_A_FEC_STAT_CORRECTED);
    health.uncorrectable_blocks = TotalOf(statistics, ETHTOOL_A_FEC_STAT_UNCORR);
    health.corrected_bits = TotalOf(statistics, ETHTOOL_A_FEC_STAT_CORR_BITS);
  };
  const NlMessage request =
      NewRequest(ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_HEADER, ifindex, ETHTOOL_FLAG_STATS);
  socket_.Call(request, take_counts).IgnoreError();
  return health;
}

}  // namespace ualink

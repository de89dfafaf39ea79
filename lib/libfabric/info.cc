// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/info.h"

#include <cinttypes>
#include <cstdio>

#include "lib/libfabric/address_vector.h"
#include "lib/libfabric/sender.h"

namespace ualink::ofi {
namespace {

constexpr uint64_t kMessageCaps = FI_MSG | FI_TAGGED;
constexpr uint64_t kMemoryCaps = FI_RMA | FI_ATOMIC;
constexpr uint64_t kMessageSides = FI_SEND | FI_RECV;
constexpr uint64_t kMemorySides = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr uint64_t kDomainCaps = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr uint64_t kTransmitCaps = kMessageCaps | kMemoryCaps | FI_SEND | FI_READ | FI_WRITE;
constexpr uint64_t kReceiveCaps = kMessageCaps | kMemoryCaps | FI_RECV | FI_REMOTE_READ |
                                  FI_REMOTE_WRITE | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE;
constexpr uint64_t kAllCaps = kTransmitCaps | kReceiveCaps | kDomainCaps | FI_REMOTE_CQ_DATA;

constexpr uint64_t kOrders = FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW |
                             FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
constexpr size_t kOrderedBytes = Engine::kMaxAtomicWords * sizeof(uint64_t);
constexpr uint64_t kTransmitFlags =
    FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;
constexpr uint64_t kReceiveFlags = FI_COMPLETION | FI_MULTI_RECV;
constexpr int kNeededRegistration = FI_MR_PROV_KEY | FI_MR_ALLOCATED;
// The top bit marks a protocol that is a provider's own.
constexpr uint32_t kProtocol = 1U << 31 | UALINK_IOC_TYPE;
// What programs size their own queues by; more may be posted.
constexpr size_t kDefaultQueueSize = 1024;

using InfoPointer = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

void Require(bool met) {
  if (!met) throw Error(-ENODATA);
}

// What is offered, if the hint asks for no more.
size_t AtMost(size_t hint, size_t offered) {
  Require(hint <= offered);
  return offered;
}

template <typename T>
T Or(T hint, T otherwise) {
  return hint != T{} ? hint : otherwise;
}

template <typename Attributes>
const Attributes& HintsOf(const fi_info* hints, Attributes* fi_info::* member) {
  static const Attributes none = {};
  return hints && hints->*member ? *(hints->*member) : none;
}

bool AcceptsOurKeys(const fi_info* hints) {
  if (!hints || !hints->domain_attr) return true;
  const int mode = hints->domain_attr->mr_mode;
  return mode == kBasicRegistration || (mode & kNeededRegistration) == kNeededRegistration;
}

// A primary capability is given only if it is asked for, or if none is.
uint64_t ChooseCaps(const fi_info* hints) {
  uint64_t caps = hints ? hints->caps : 0;
  Require(!(caps & ~kAllCaps));
  if (caps == 0) caps = FI_DIRECTED_RECV | FI_SOURCE;
  if (!(caps & (kMessageCaps | kMemoryCaps))) {
    caps |= kMessageCaps | (AcceptsOurKeys(hints) ? kMemoryCaps : 0);
  }
  Require(!(caps & kMemoryCaps) || AcceptsOurKeys(hints));
  if (caps & kMessageCaps && !(caps & kMessageSides)) caps |= kMessageSides;
  if (caps & kMemoryCaps && !(caps & kMemorySides)) caps |= kMemorySides;
  if (caps & FI_MSG && caps & FI_RECV) caps |= FI_MULTI_RECV;
  return caps | kDomainCaps;
}

// Field by field, here and below: the library's structures may be longer than this header's.
void DescribeTransmit(const fi_tx_attr& hints, uint64_t caps, fi_tx_attr& offer) {
  Require(!(hints.caps & ~kAllCaps) && !(hints.op_flags & ~kTransmitFlags) &&
          !(hints.msg_order & ~kOrders) && hints.comp_order == 0);
  offer.caps = caps & kTransmitCaps;
  offer.op_flags = hints.op_flags;
  offer.msg_order = kOrders;
  offer.inject_size = AtMost(hints.inject_size, kMaxEagerBytes);
  Require(hints.size <= Sender::kMaxWaiting);
  offer.size = std::max(hints.size, kDefaultQueueSize);
  offer.iov_limit = AtMost(hints.iov_limit, 1);
  offer.rma_iov_limit = AtMost(hints.rma_iov_limit, 1);
}

void DescribeReceive(const fi_rx_attr& hints, uint64_t caps, fi_rx_attr& offer) {
  Require(!(hints.caps & ~kAllCaps) && !(hints.op_flags & ~kReceiveFlags) &&
          !(hints.msg_order & ~kOrders) && hints.comp_order == 0);
  offer.caps = caps & kReceiveCaps;
  offer.op_flags = hints.op_flags;
  offer.msg_order = kOrders;
  offer.size = std::max(hints.size, kDefaultQueueSize);
  offer.iov_limit = AtMost(hints.iov_limit, 1);
}

void DescribeEndpoint(const fi_ep_attr& hints, fi_ep_attr& offer) {
  offer.type = FI_EP_RDM;
  offer.protocol = kProtocol;
  Require(Or(hints.type, offer.type) == offer.type &&
          Or(hints.protocol, offer.protocol) == offer.protocol && hints.auth_key_size == 0);
  offer.protocol_version = AtMost(hints.protocol_version, kProtocolVersion);
  offer.max_msg_size = AtMost(hints.max_msg_size, UALINK_MAX_LENGTH);
  offer.max_order_raw_size = AtMost(hints.max_order_raw_size, kOrderedBytes);
  offer.max_order_war_size = AtMost(hints.max_order_war_size, kOrderedBytes);
  offer.max_order_waw_size = AtMost(hints.max_order_waw_size, kOrderedBytes);
  // Any of the 64 bits may be ignored by itself.
  offer.mem_tag_format = Or<uint64_t>(hints.mem_tag_format, 0xaaaaaaaaaaaaaaaa);
  offer.tx_ctx_cnt = AtMost(hints.tx_ctx_cnt, 1);
  offer.rx_ctx_cnt = AtMost(hints.rx_ctx_cnt, 1);
}

int ChooseRegistration(const fi_info* hints, uint64_t caps) {
  const int accepted = hints && hints->domain_attr ? hints->domain_attr->mr_mode : ~0;
  if (accepted == kBasicRegistration) return accepted;
  return caps & kMemoryCaps ? accepted & (kNeededRegistration | FI_MR_VIRT_ADDR) : 0;
}

void DescribeDomain(const fi_domain_attr& hints, fi_domain_attr& offer) {
  Require(hints.data_progress != FI_PROGRESS_AUTO && !(hints.caps & ~kDomainCaps) &&
          hints.auth_key_size == 0 && hints.max_ep_stx_ctx == 0 && hints.max_ep_srx_ctx == 0);
  offer.threading = Or(hints.threading, FI_THREAD_SAFE);
  offer.control_progress = Or(hints.control_progress, FI_PROGRESS_AUTO);
  offer.data_progress = FI_PROGRESS_MANUAL;
  offer.resource_mgmt = Or(hints.resource_mgmt, FI_RM_ENABLED);
  offer.av_type = Or(hints.av_type, FI_AV_TABLE);
  offer.caps = kDomainCaps;
  offer.mr_key_size = sizeof(uint64_t);
  offer.cq_data_size = AtMost(hints.cq_data_size, sizeof(uint64_t));
  offer.ep_cnt = AtMost(hints.ep_cnt, UALINK_MAX_QUEUES);
  offer.tx_ctx_cnt = offer.rx_ctx_cnt = offer.ep_cnt;
  offer.cq_cnt = std::max(hints.cq_cnt, 2 * offer.ep_cnt);
  offer.cntr_cnt = std::max(hints.cntr_cnt, 4 * offer.ep_cnt);
  offer.max_ep_tx_ctx = AtMost(hints.max_ep_tx_ctx, 1);
  offer.max_ep_rx_ctx = AtMost(hints.max_ep_rx_ctx, 1);
  offer.mr_iov_limit = AtMost(hints.mr_iov_limit, 1);
  offer.mr_cnt = AtMost(hints.mr_cnt, kMaxKeys);
}

InfoPointer Copy(const fi_info* info) {
  InfoPointer copy(fi_dupinfo(info), fi_freeinfo);
  if (!copy) throw std::bad_alloc();
  return copy;
}

// All but what depends on the accelerator.
InfoPointer Describe(const fi_info* hints) {
  InfoPointer info = Copy(nullptr);
  Require(!hints || hints->addr_format == FI_FORMAT_UNSPEC);
  if (hints && hints->dest_addr) {
    Require(hints->dest_addrlen == sizeof(Address));
    info->dest_addr = std::malloc(sizeof(Address));
    if (!info->dest_addr) throw std::bad_alloc();
    std::memcpy(info->dest_addr, hints->dest_addr, sizeof(Address));
    info->dest_addrlen = sizeof(Address);
  }
  info->caps = ChooseCaps(hints);
  DescribeTransmit(HintsOf(hints, &fi_info::tx_attr), info->caps, *info->tx_attr);
  DescribeReceive(HintsOf(hints, &fi_info::rx_attr), info->caps, *info->rx_attr);
  DescribeEndpoint(HintsOf(hints, &fi_info::ep_attr), *info->ep_attr);
  DescribeDomain(HintsOf(hints, &fi_info::domain_attr), *info->domain_attr);
  // Completion data goes through the rings, which an endpoint without messages can do without.
  if (!(info->caps & (kMessageCaps | FI_REMOTE_CQ_DATA)) &&
      HintsOf(hints, &fi_info::domain_attr).cq_data_size == 0) {
    info->domain_attr->cq_data_size = 0;
  }
  info->domain_attr->mr_mode = ChooseRegistration(hints, info->caps);
  return info;
}

std::string FabricName(const ualink_query& query) {
  char name[64];
  std::snprintf(name, sizeof(name), "%016" PRIx64 "/%" PRIu32, uint64_t{query.domain_id},
                query.vpod_id);
  return name;
}

InfoPointer DescribeDevice(const fi_info& pattern, const ualink_device_entry& device) {
  const ualink_query query = Device(device.path).Query();
  InfoPointer info = Copy(&pattern);
  info->domain_attr->name = strdup(std::strrchr(device.path, '/') + 1);
  info->fabric_attr->name = strdup(FabricName(query).c_str());
  info->src_addr = std::malloc(sizeof(Address));
  if (!info->domain_attr->name || !info->fabric_attr->name || !info->src_addr) {
    throw std::bad_alloc();
  }
  // It names only the accelerator, since there is no inbox yet.
  const Address source = {{.lo = query.accel_id}, query.domain_id, query.vpod_id, kProtocolVersion};
  info->src_addrlen = sizeof(source);
  CopyAddress(source, info->src_addr, &info->src_addrlen);
  return info;
}

bool IsWanted(const fi_info& info, const fi_info* hints) {
  const auto fits = [](const char* wanted, const char* name) {
    return !wanted || std::strcmp(wanted, name) == 0;
  };
  return fits(HintsOf(hints, &fi_info::domain_attr).name, info.domain_attr->name) &&
         fits(HintsOf(hints, &fi_info::fabric_attr).name, info.fabric_attr->name) &&
         (!hints || !hints->src_addr ||
          (hints->src_addrlen == info.src_addrlen &&
           std::memcmp(hints->src_addr, info.src_addr, info.src_addrlen) == 0));
}

// The accelerators in a vPod, or the one that the user has chosen.
std::vector<ualink_device_entry> UsableDevices() {
  const std::optional<size_t> chosen = ReadSettings().accelerator;
  std::vector<ualink_device_entry> devices = ListDevices();
  if (chosen) {
    std::erase_if(devices, [&](const auto& device) { return device.accel_id != *chosen; });
  }
  const size_t in_no_vpod =
      std::erase_if(devices, [](const auto& device) { return device.vpod_id == 0; });
  if (chosen && devices.empty()) {
    Complain("FI_UALINK_ACCEL: accelerator " + std::to_string(*chosen) +
             (in_no_vpod ? " is in no vPod; see ualctl vpod create"
                         : " is not on this machine, or this user may not open it"));
  }
  return devices;
}

}  // namespace

int GetInfo(uint32_t version, const char* node, const char* service, uint64_t flags,
            const fi_info* hints, fi_info** list) {
  return Catch([&] {
    // An address holds a secret, so no host name or port can stand for one.
    Require(FI_VERSION_GE(version, FI_VERSION(1, 5)) && !node && (!service || flags & FI_SOURCE));
    const InfoPointer pattern = Describe(hints);
    InfoPointer first(nullptr, fi_freeinfo);
    const std::vector<ualink_device_entry> devices = UsableDevices();
    for (auto device = devices.rbegin(); device != devices.rend(); ++device) {
      InfoPointer info = DescribeDevice(*pattern, *device);
      if (!IsWanted(*info, hints)) continue;
      info->next = first.release();
      first = std::move(info);
    }
    *list = first.release();
    return *list ? 0 : -FI_ENODATA;
  });
}

}  // namespace ualink::ofi

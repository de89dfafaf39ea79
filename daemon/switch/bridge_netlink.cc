// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/bridge_netlink.h"

#include <endian.h>
#include <fnmatch.h>
#include <linux/if_bridge.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netlink/attr.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <span>

#include "common/base/text.h"

namespace ualink::switchd {
namespace {

struct Setting {
  int attribute;
  int bytes;
  uint32_t value;
  // False if a kernel that lacks the setting also lacks what it turns off.
  bool required = true;
};

constexpr uint16_t kVlanProtocol = std::endian::native == std::endian::big ? 0x8100 : 0x0081;

constexpr char kBridgeAlias[] = "made by ualswitchd";

// Without a default VLAN, a new port passes nothing in the moment before it is locked.
constexpr std::array<Setting, 6> kBridgeSettings = {{
    {IFLA_BR_VLAN_FILTERING, 1, 1},
    {IFLA_BR_VLAN_DEFAULT_PVID, 2, 0},
    {IFLA_BR_VLAN_PROTOCOL, 2, kVlanProtocol},
    {IFLA_BR_STP_STATE, 4, 0},
    {IFLA_BR_GROUP_FWD_MASK, 2, 0},
    // Snooping would let a tenant's IGMP reports add forwarding entries.
    {IFLA_BR_MCAST_SNOOPING, 1, 0, false},
}};

// Even with no spanning tree, the kernel announces each port again when its forward delay ends.
// That does no harm to forwarding, so a bridge that exists keeps its delay.
constexpr std::array<Setting, 1> kNewBridgeSettings = {{{IFLA_BR_FORWARD_DELAY, 4, 0}}};

constexpr std::array<Setting, 9> kPortSettings = {{
    {IFLA_BRPORT_LOCKED, 1, 1},
    // A locked port would still learn from link-local frames, and so unlock itself.
    {IFLA_BRPORT_LEARNING, 1, 0},
    {IFLA_BRPORT_UNICAST_FLOOD, 1, 0},
    {IFLA_BRPORT_MCAST_FLOOD, 1, 0},
    {IFLA_BRPORT_BCAST_FLOOD, 1, 0},
    {IFLA_BRPORT_MODE, 1, 0},  // hairpin
    {IFLA_BRPORT_ISOLATED, 1, 0},
    {IFLA_BRPORT_PROXYARP, 1, 0},
    {IFLA_BRPORT_GROUP_FWD_MASK, 2, 0},
}};

nlattr* Find(const nlattr* nest, int type) {
  if (nest == nullptr) return nullptr;
  return nla_find(static_cast<const nlattr*>(nla_data(nest)), nla_len(nest), type);
}

// Zero if absent. A struct from an older kernel may be shorter than ours.
template <typename T>
T Read(const nlattr* attribute) {
  T value{};
  nla_memcpy(&value, attribute, sizeof(value));
  return value;
}

bool IsText(const nlattr* attribute, const char* text) {
  return attribute != nullptr && nla_strcmp(attribute, text) == 0;
}

bool Holds(const nlattr* nest, std::span<const Setting> settings) {
  return std::ranges::all_of(settings, [&](const Setting& setting) {
    const nlattr* attribute = Find(nest, setting.attribute);
    if (attribute == nullptr) return !setting.required;
    if (setting.bytes == 1) return Read<uint8_t>(attribute) == setting.value;
    if (setting.bytes == 2) return Read<uint16_t>(attribute) == setting.value;
    return Read<uint32_t>(attribute) == setting.value;
  });
}

const ifinfomsg* LinkHeader(nlmsghdr& message, int family) {
  const int type = message.nlmsg_type;
  if (type != RTM_NEWLINK && type != RTM_DELLINK && type != RTM_SETLINK) return nullptr;
  if (nlmsg_valid_hdr(&message, sizeof(ifinfomsg)) == 0) return nullptr;
  const auto* header = static_cast<const ifinfomsg*>(nlmsg_data(&message));
  return header->ifi_family == family ? header : nullptr;
}

nlattr* LinkAttribute(nlmsghdr& message, int type) {
  return nlmsg_find_attr(&message, sizeof(ifinfomsg), type);
}

Counters ParseCounters(nlmsghdr& message) {
  const auto stats = Read<rtnl_link_stats64>(LinkAttribute(message, IFLA_STATS64));
  return {.in_octets = stats.rx_bytes,
          .in_packets = stats.rx_packets,
          .in_errors = stats.rx_errors,
          .in_discards = stats.rx_dropped + stats.rx_missed_errors,
          .in_fcs_errors = stats.rx_crc_errors,
          .out_octets = stats.tx_bytes,
          .out_packets = stats.tx_packets,
          .out_errors = stats.tx_errors,
          .out_discards = stats.tx_dropped,
          .link_transitions = Read<uint32_t>(LinkAttribute(message, IFLA_CARRIER_CHANGES))};
}

std::vector<Membership> ParseVlans(const nlattr* nest) {
  std::vector<Membership> vlans;
  if (nest == nullptr) return vlans;
  uint16_t range_start = 0;
  int left = nla_len(nest);
  for (auto* attribute = static_cast<nlattr*>(nla_data(nest)); nla_ok(attribute, left) != 0;
       attribute = nla_next(attribute, &left)) {
    if (nla_type(attribute) != IFLA_BRIDGE_VLAN_INFO) continue;
    const auto info = Read<bridge_vlan_info>(attribute);
    if ((info.flags & BRIDGE_VLAN_INFO_RANGE_END) == 0) range_start = info.vid;
    if ((info.flags & BRIDGE_VLAN_INFO_RANGE_BEGIN) != 0) continue;
    for (uint16_t vlan = range_start; vlan <= info.vid; ++vlan) {
      vlans.push_back({.vlan = VlanId(vlan),
                       .pvid = (info.flags & BRIDGE_VLAN_INFO_PVID) != 0,
                       .untagged = (info.flags & BRIDGE_VLAN_INFO_UNTAGGED) != 0});
    }
  }
  return vlans;
}

// Every message here is far smaller than the page that libnl gives it, so no put can fail.
template <typename Header>
NlMessage NewMessage(int type, int flags, Header header) {
  NlMessage message(nlmsg_alloc_simple(type, flags));
  if (!message) throw std::bad_alloc();
  nlmsg_append(message.get(), &header, sizeof(header), NLMSG_ALIGNTO);
  return message;
}

class Nest {
 public:
  Nest(const NlMessage& message, int type)
      : message_(message.get()), start_(nla_nest_start(message_, type | NLA_F_NESTED)) {}
  Nest(const Nest&) = delete;
  ~Nest() { nla_nest_end(message_, start_); }

 private:
  nl_msg* message_;
  nlattr* start_;
};

void Put(const NlMessage& message, std::span<const Setting> settings) {
  for (const auto& [attribute, bytes, value, required] : settings) {
    if (bytes == 1) nla_put_u8(message.get(), attribute, value);
    if (bytes == 2) nla_put_u16(message.get(), attribute, value);
    if (bytes == 4) nla_put_u32(message.get(), attribute, value);
  }
}

void PutBridgeSettings(const NlMessage& message, std::span<const Setting> extra) {
  const Nest info(message, IFLA_LINKINFO);
  nla_put_string(message.get(), IFLA_INFO_KIND, "bridge");
  const Nest data(message, IFLA_INFO_DATA);
  Put(message, kBridgeSettings);
  Put(message, extra);
}

struct Encoder {
  int port;
  bool is_bridge = false;

  NlMessage VlanMessage(int type, bridge_vlan_info info) const {
    NlMessage message = NewMessage(type, 0, ifinfomsg{.ifi_family = AF_BRIDGE, .ifi_index = port});
    const Nest vlans(message, IFLA_AF_SPEC);
    if (is_bridge) nla_put_u16(message.get(), IFLA_BRIDGE_FLAGS, BRIDGE_FLAGS_SELF);
    nla_put(message.get(), IFLA_BRIDGE_VLAN_INFO, sizeof(info), &info);
    return message;
  }

  NlMessage FdbMessage(int type, int flags, const MacKey& key) const {
    // Sticky, so that the entry cannot move to another port even if somebody turns learning on.
    ndmsg entry = {.ndm_family = AF_BRIDGE,
                   .ndm_ifindex = port,
                   .ndm_state = NUD_NOARP,
                   .ndm_flags = NTF_MASTER | NTF_STICKY};
    if (is_bridge) {
      entry.ndm_state = NUD_PERMANENT;
      entry.ndm_flags = NTF_SELF;
    }
    NlMessage message = NewMessage(type, flags, entry);
    const uint64_t address = htobe64(key.mac.value() << 16);
    nla_put(message.get(), NDA_LLADDR, ETH_ALEN, &address);
    nla_put_u16(message.get(), NDA_VLAN, key.vlan.value());
    return message;
  }

  NlMessage operator()(const SetEnabled& action) const {
    const unsigned flags = action.enabled ? IFF_UP : 0;
    return NewMessage(RTM_SETLINK, 0,
                      ifinfomsg{.ifi_index = port, .ifi_flags = flags, .ifi_change = IFF_UP});
  }
  NlMessage operator()(const SetMtu& action) const {
    NlMessage message = NewMessage(RTM_SETLINK, 0, ifinfomsg{.ifi_index = port});
    nla_put_u32(message.get(), IFLA_MTU, action.mtu);
    return message;
  }
  NlMessage operator()(const JoinVlan& action) const {
    const auto& [vlan, pvid, untagged] = action.membership;
    const uint16_t flags =
        (pvid ? BRIDGE_VLAN_INFO_PVID : 0) | (untagged ? BRIDGE_VLAN_INFO_UNTAGGED : 0);
    return VlanMessage(RTM_SETLINK, {.flags = flags, .vid = vlan.value()});
  }
  NlMessage operator()(const LeaveVlan& action) const {
    return VlanMessage(RTM_DELLINK, {.vid = action.vlan.value()});
  }
  NlMessage operator()(const AddMac& action) const {
    return FdbMessage(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE, action.key);
  }
  NlMessage operator()(const RemoveMac& action) const {
    return FdbMessage(RTM_DELNEIGH, 0, action.key);
  }
  NlMessage operator()(const FlushOrphans& action) const {
    NlMessage message =
        NewMessage(RTM_DELNEIGH, NLM_F_BULK,
                   ndmsg{.ndm_family = AF_BRIDGE, .ndm_ifindex = port, .ndm_flags = NTF_MASTER});
    nla_put_u16(message.get(), NDA_VLAN, action.vlan.value());
    return message;
  }
};

}  // namespace

bool Link::Fits(const std::vector<std::string>& patterns) const {
  return is_ethernet && !is_bridge &&
         std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

std::optional<Link> ParseLink(nlmsghdr& message) {
  const ifinfomsg* header = LinkHeader(message, AF_UNSPEC);
  if (header == nullptr) return std::nullopt;
  const nlattr* name = LinkAttribute(message, IFLA_IFNAME);
  const nlattr* mtu = LinkAttribute(message, IFLA_MTU);
  if (name == nullptr || mtu == nullptr) return std::nullopt;

  const nlattr* info = LinkAttribute(message, IFLA_LINKINFO);
  Link link = {.index = header->ifi_index,
               .name = Printable(nla_get_string(name)),
               .master = Read<int>(LinkAttribute(message, IFLA_MASTER)),
               .is_ethernet = header->ifi_type == ARPHRD_ETHER,
               .is_bridge = IsText(Find(info, IFLA_INFO_KIND), "bridge"),
               .enabled = (header->ifi_flags & IFF_UP) != 0,
               .carrier = (header->ifi_flags & IFF_RUNNING) != 0,
               .mtu = Read<uint32_t>(mtu),
               .marked = IsText(LinkAttribute(message, IFLA_IFALIAS), kBridgeAlias),
               .counters = ParseCounters(message)};
  if (link.is_bridge) {
    link.secured = link.enabled && Holds(Find(info, IFLA_INFO_DATA), kBridgeSettings);
  } else if (IsText(Find(info, IFLA_INFO_SLAVE_KIND), "bridge")) {
    link.secured = Holds(Find(info, IFLA_INFO_SLAVE_DATA), kPortSettings);
  }
  return link;
}

std::optional<BridgePort> ParseBridgePort(nlmsghdr& message) {
  const ifinfomsg* header = LinkHeader(message, AF_BRIDGE);
  if (header == nullptr) return std::nullopt;
  if (Read<int>(LinkAttribute(message, IFLA_MASTER)) == header->ifi_index) return std::nullopt;

  BridgePort port = {.index = header->ifi_index,
                     .vlans = ParseVlans(LinkAttribute(message, IFLA_AF_SPEC))};
  if (message.nlmsg_type != RTM_NEWLINK) return port;
  // A driver with an embedded switch sends these messages too, but has no spanning tree state.
  const nlattr* settings = LinkAttribute(message, IFLA_PROTINFO);
  if (Find(settings, IFLA_BRPORT_STATE) == nullptr) return std::nullopt;
  port.secured = Holds(settings, kPortSettings);
  return port;
}

std::optional<FdbEntry> ParseFdbEntry(nlmsghdr& message) {
  if (message.nlmsg_type != RTM_NEWNEIGH && message.nlmsg_type != RTM_DELNEIGH) return std::nullopt;
  if (nlmsg_valid_hdr(&message, sizeof(ndmsg)) == 0) return std::nullopt;
  const auto* header = static_cast<const ndmsg*>(nlmsg_data(&message));
  const auto attribute = [&](int type) { return nlmsg_find_attr(&message, sizeof(ndmsg), type); };
  // A filtering bridge never looks at an entry without a VLAN.
  const auto vlan = Read<uint16_t>(attribute(NDA_VLAN));
  if (header->ndm_family != AF_BRIDGE || vlan == 0) return std::nullopt;

  const MacAddress mac(be64toh(Read<uint64_t>(attribute(NDA_LLADDR))) >> 16);
  return FdbEntry{.key = {VlanId(vlan), mac},
                  .bridge = Read<int>(attribute(NDA_MASTER)),
                  .port = header->ndm_ifindex,
                  .forwards = (header->ndm_state & NUD_PERMANENT) == 0,
                  .learnt = (header->ndm_state & (NUD_PERMANENT | NUD_NOARP)) == 0};
}

NlMessage DumpLinks() {
  NlMessage message = NewMessage(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{});
  // Despite its name this skips only the statistics of IPv6 and of virtual functions.
  nla_put_u32(message.get(), IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
  return message;
}

NlMessage DumpQdiscs() { return NewMessage(RTM_GETQDISC, NLM_F_DUMP, tcmsg{}); }

NlMessage DumpBridgePorts() {
  NlMessage message = NewMessage(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{.ifi_family = AF_BRIDGE});
  nla_put_u32(message.get(), IFLA_EXT_MASK, RTEXT_FILTER_BRVLAN_COMPRESSED);
  return message;
}

NlMessage DumpFdb(int bridge) {
  NlMessage message = NewMessage(RTM_GETNEIGH, NLM_F_DUMP, ifinfomsg{.ifi_family = AF_BRIDGE});
  nla_put_u32(message.get(), IFLA_MASTER, bridge);
  return message;
}

NlMessage NewBridge(const std::string& name) {
  NlMessage message = NewMessage(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL,
                                 ifinfomsg{.ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  nla_put_string(message.get(), IFLA_IFNAME, name.c_str());
  PutBridgeSettings(message, kNewBridgeSettings);
  return message;
}

NlMessage MarkBridge(const std::string& name) {
  NlMessage message = NewMessage(RTM_SETLINK, 0, ifinfomsg{});
  nla_put_string(message.get(), IFLA_IFNAME, name.c_str());
  nla_put_string(message.get(), IFLA_IFALIAS, kBridgeAlias);
  return message;
}

NlMessage SecureBridge(int bridge) {
  NlMessage message = NewMessage(
      RTM_NEWLINK, 0, ifinfomsg{.ifi_index = bridge, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  PutBridgeSettings(message, {});
  return message;
}

NlMessage Enslave(int port, int bridge) {
  NlMessage message = NewMessage(RTM_SETLINK, 0, ifinfomsg{.ifi_index = port});
  nla_put_u32(message.get(), IFLA_MASTER, bridge);
  return message;
}

NlMessage SecurePort(int port) {
  NlMessage message =
      NewMessage(RTM_SETLINK, 0, ifinfomsg{.ifi_family = AF_BRIDGE, .ifi_index = port});
  const Nest settings(message, IFLA_PROTINFO);
  Put(message, kPortSettings);
  // Whatever the port learned while it could would pass the lock.
  nla_put_flag(message.get(), IFLA_BRPORT_FLUSH);
  return message;
}

NlMessage Encode(int port, const Action& action) { return std::visit(Encoder{port}, action); }

NlMessage EncodeForBridge(int bridge, const Action& action) {
  return std::visit(Encoder{bridge, true}, action);
}

}  // namespace ualink::switchd

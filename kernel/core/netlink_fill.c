// SPDX-License-Identifier: GPL-2.0-only
/* The attributes of replies, dumps and notifications, which all share one shape. */

#include <net/netlink.h>

#include "accel.h"
#include "netlink.h"

#define FIRST_COUNTER UALINK_CNT_TX_FRAMES

/* Generous bounds on all the attributes of fixed size. */
#define ACCEL_ATTRS_SIZE	1536
#define PORT_ATTRS_SIZE		96

static_assert(ACCEL_ATTRS_SIZE + UALINK_MAX_AGENT_DATA +
	      UALINK_MAX_PORTS * (PORT_ATTRS_SIZE + NLA_HDRLEN + UALINK_BITMAP_BYTES) <
	      UALINK_MAX_MESSAGE);

static bool avoids_any(const struct ualink_port_config *port)
{
	return !bitmap_empty(port->avoid, UALINK_MAX_ACCELS);
}

size_t ualink_accel_message_size(const struct ualink_accel *accel)
{
	size_t size = ACCEL_ATTRS_SIZE + accel->config->agent_data_len;
	unsigned int i;

	for (i = 0; i < accel->nr_ports; i++) {
		size += PORT_ATTRS_SIZE;
		if (avoids_any(&accel->config->ports[i]))
			size += nla_total_size(UALINK_BITMAP_BYTES);
	}
	return size;
}

static int put_bitmap(struct sk_buff *skb, int type, const unsigned long *bitmap)
{
	struct nlattr *attr = nla_reserve(skb, type, UALINK_BITMAP_BYTES);

	if (!attr)
		return -EMSGSIZE;
	ualink_bitmap_to_bytes(nla_data(attr), bitmap);
	return 0;
}

static int put_counters(struct sk_buff *skb, int type, const u64 *values, unsigned int count)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	unsigned int i;

	if (!nest)
		return -EMSGSIZE;
	for (i = FIRST_COUNTER; i < count; i++)
		if (nla_put_u64_64bit(skb, i, values[i], UALINK_CNT_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static void add_counters(u64 *values, const atomic64_t *counters)
{
	unsigned int i;

	for (i = FIRST_COUNTER; i < __UALINK_CNT_COUNT; i++)
		values[i] += atomic64_read(&counters[i]);
}

static int put_port_counters(struct sk_buff *skb, const struct ualink_port *port)
{
	u64 values[__UALINK_CNT_COUNT] = {};

	add_counters(values, port->counters);
	return put_counters(skb, UALINK_A_PORT_COUNTERS, values, ARRAY_SIZE(values));
}

static int put_total_counters(struct sk_buff *skb, const struct ualink_accel *accel)
{
	u64 values[__UALINK_CNT_COUNT] = {};
	unsigned int i;

	add_counters(values, accel->local_counters);
	for (i = 0; i < accel->nr_ports; i++)
		add_counters(values, accel->ports[i].counters);
	return put_counters(skb, UALINK_A_COUNTERS, values, ARRAY_SIZE(values));
}

static bool put_port_config(struct sk_buff *skb, const struct ualink_port_config *port)
{
	return (port->used && nla_put_u16(skb, UALINK_A_PORT_PLANE, port->plane)) ||
	       (port->drained && nla_put_flag(skb, UALINK_A_PORT_DRAINED)) ||
	       nla_put_u32(skb, UALINK_A_PORT_WEIGHT, port->weight) ||
	       (avoids_any(port) && put_bitmap(skb, UALINK_A_PORT_AVOID, port->avoid));
}

static bool put_link(struct sk_buff *skb, const struct ualink_link *link)
{
	return link->ifindex &&
	       (nla_put_u32(skb, UALINK_A_PORT_IFINDEX, link->ifindex) ||
		nla_put_string(skb, UALINK_A_PORT_IFNAME, link->name) ||
		nla_put_u8(skb, UALINK_A_PORT_CARRIER, link->carrier) ||
		nla_put_u32(skb, UALINK_A_PORT_MTU, link->mtu));
}

static int put_port(struct sk_buff *skb, const struct ualink_accel *accel, unsigned int port,
		    bool with_counters)
{
	struct nlattr *nest = nla_nest_start(skb, UALINK_A_PORT);

	if (!nest || nla_put_u32(skb, UALINK_A_PORT_INDEX, port) ||
	    put_port_config(skb, &accel->config->ports[port]) ||
	    put_link(skb, &accel->ports[port].link) ||
	    (with_counters && put_port_counters(skb, &accel->ports[port])))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, UALINK_A_PAD);
}

static bool put_config(struct sk_buff *skb, const struct ualink_config *config)
{
	return put_u64(skb, UALINK_A_TERM, config->term) ||
	       put_u64(skb, UALINK_A_GENERATION, config->generation) ||
	       (config->id != UALINK_ID_NONE && nla_put_u16(skb, UALINK_A_ID, config->id)) ||
	       put_u64(skb, UALINK_A_DOMAIN_ID, config->domain_id) ||
	       nla_put_u32(skb, UALINK_A_ENCAPSULATION, config->encapsulation) ||
	       nla_put_u32(skb, UALINK_A_VPOD, config->vpod) ||
	       put_bitmap(skb, UALINK_A_MEMBERS, config->members) ||
	       (config->agent_data_len &&
		nla_put(skb, UALINK_A_AGENT_DATA, config->agent_data_len, config->agent_data));
}

static bool put_old_peers(struct sk_buff *skb, const struct ualink_accel *accel)
{
	DECLARE_BITMAP(old, UALINK_MAX_ACCELS);

	return bitmap_and(old, accel->old_peers, accel->config->members, UALINK_MAX_ACCELS) &&
	       put_bitmap(skb, UALINK_A_OLD_PEERS, old);
}

int ualink_fill_accel(struct sk_buff *skb, const struct ualink_accel *accel)
{
	unsigned int i;

	lockdep_assert_held(&accel->state_lock);
	if (put_u64(skb, UALINK_A_GUID, accel->guid) ||
	    nla_put_string(skb, UALINK_A_PROVIDER, accel->provider) ||
	    nla_put_u32(skb, UALINK_A_STATIONS, accel->stations) ||
	    nla_put_u32(skb, UALINK_A_PORTS_PER_STATION, accel->ports_per_station) ||
	    nla_put_u32(skb, UALINK_A_DEVICE_INDEX, accel->index) ||
	    (accel->can_encrypt && nla_put_flag(skb, UALINK_A_CAN_ENCRYPT)) ||
	    put_config(skb, accel->config) || ualink_fill_keys(skb, accel->config) ||
	    nla_put_u32(skb, UALINK_A_WINDOWS, READ_ONCE(accel->nr_windows)) ||
	    nla_put_u32(skb, UALINK_A_IMPORTS, atomic_read(&accel->nr_imports)) ||
	    put_u64(skb, UALINK_A_CONFIG_WRITES, accel->config_writes) ||
	    put_old_peers(skb, accel) || put_total_counters(skb, accel))
		return -EMSGSIZE;

	for (i = 0; i < accel->nr_ports; i++)
		if (put_port(skb, accel, i, false))
			return -EMSGSIZE;
	return 0;
}

int ualink_fill_port(struct sk_buff *skb, const struct ualink_accel *accel, unsigned int port,
		     bool with_counters)
{
	lockdep_assert_held(&accel->state_lock);
	if (put_u64(skb, UALINK_A_GUID, accel->guid))
		return -EMSGSIZE;
	return put_port(skb, accel, port, with_counters);
}

int ualink_fill_peer(struct sk_buff *skb, const struct ualink_accel *accel, u16 id,
		     const struct ualink_peer_info *info)
{
	struct nlattr *nest;

	if (put_u64(skb, UALINK_A_GUID, accel->guid))
		return -EMSGSIZE;
	nest = nla_nest_start(skb, UALINK_A_PEER);
	if (!nest || nla_put_u16(skb, UALINK_A_PEER_ID, id) ||
	    nla_put_u32(skb, UALINK_A_PEER_MEMORY, info->memory) ||
	    (info->active && nla_put_flag(skb, UALINK_A_PEER_ACTIVE)) ||
	    put_counters(skb, UALINK_A_PEER_COUNTERS, info->counters, ARRAY_SIZE(info->counters)))
		return -EMSGSIZE;
	if (info->sending &&
	    (nla_put_u32(skb, UALINK_A_PEER_RTT_US, info->rtt_us) ||
	     nla_put_u32(skb, UALINK_A_PEER_WINDOW, info->window) ||
	     nla_put(skb, UALINK_A_PEER_PATHS, accel->nr_ports, info->paths)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

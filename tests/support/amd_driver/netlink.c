// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family: its commands that read, and its events. */

#include <linux/module.h>

#include "standin.h"

/* Room for any message but a port's peers, so no nla_put below can fail. */
#define MESSAGE_BYTES 512

static struct genl_family family;

/* One command gives some numbers another meaning, so there is no policy. */
struct nlattr *standin_attr(const struct genl_info *info, int type)
{
	return nlmsg_find_attr(info->nlhdr, GENL_HDRLEN, type);
}

/* Returns U32_MAX, which is never valid, if the attribute is absent. */
u32 standin_u32(const struct genl_info *info, int type)
{
	const struct nlattr *attr = standin_attr(info, type);

	return attr && nla_len(attr) == sizeof(u32) ? nla_get_u32(attr) : U32_MAX;
}

static void put_bitmap(struct sk_buff *msg, int type, const unsigned long *bitmap)
{
	u32 words[STANDIN_IDS / 32];

	bitmap_to_arr32(words, bitmap, STANDIN_IDS);
	nla_put(msg, type, sizeof(words), words);
}

static void put_label(struct sk_buff *msg, int type, const char *kind, u32 number)
{
	char label[IFOE_TEXT_BYTES];

	snprintf(label, sizeof(label), "%s%u", kind, number);
	nla_put_string(msg, type, label);
}

static u32 ports_up(const struct standin_device *dev, u32 station)
{
	u32 i, count = 0;

	for (i = 0; i < dev->station_ports; i++)
		count += dev->ports[station * dev->station_ports + i].carrier;
	return count;
}

static void put_streams(struct sk_buff *msg, int first_type, const struct standin_device *dev,
			u32 station)
{
	u32 i, port = station * dev->station_ports;

	for (i = 0; i < standin_ports_in(dev, station); i++, port++) {
		struct nlattr *nest = nla_nest_start(msg, first_type + i);

		nla_put_u32(msg, IFOE_A_STREAMS_PORT, port);
		nla_put_u8(msg, IFOE_A_STREAMS_FAULT, !dev->ports[port].carrier);
		nla_put_u32(msg, IFOE_A_STREAMS_MOVED, dev->config.ports[port].moved_streams);
		nla_put_u32(msg, IFOE_A_STREAMS_PAUSED, dev->config.ports[port].paused_streams);
		nla_nest_end(msg, nest);
	}
}

/* One reply. A list has one for each item. */
struct reply {
	struct standin_device *dev;
	struct genl_info *info;
	struct sk_buff *msg;
	u32 item;
};

static int get_number(const struct reply *r)
{
	return nla_put_u32(r->msg, IFOE_A_DEVICE, r->dev->number);
}

static int get_version(const struct reply *r)
{
	struct nlattr *nest = nla_nest_start(r->msg, IFOE_A_FIRMWARE);

	nla_put_u32(r->msg, IFOE_A_VERSION_MAJOR, 1);
	nla_put_u32(r->msg, IFOE_A_VERSION_MINOR, 2);
	nla_put_u32(r->msg, IFOE_A_VERSION_PATCH, 3);
	nla_nest_end(r->msg, nest);
	return 0;
}

static int get_limits(const struct reply *r)
{
	struct nlattr *nest = nla_nest_start(r->msg, IFOE_A_LIMITS);

	nla_put_u32(r->msg, IFOE_A_LIMITS_STATIONS, standin_stations(r->dev));
	nla_put_u32(r->msg, IFOE_A_LIMITS_ACCELERATORS, STANDIN_IDS);
	nla_put_u32(r->msg, IFOE_A_LIMITS_STATION_PORTS, r->dev->station_ports);
	nla_put_u32(r->msg, IFOE_A_LIMITS_STATION_PATHS, r->dev->station_ports);
	nla_nest_end(r->msg, nest);
	return 0;
}

static int get_phase(const struct reply *r)
{
	struct nlattr *nest = nla_nest_start(r->msg, IFOE_A_PHASE);

	nla_put_u32(r->msg, IFOE_A_CONFIG_PHASE, r->dev->config.phase);
	nla_nest_end(r->msg, nest);
	return 0;
}

static int get_config(const struct reply *r)
{
	const struct standin_config *config = &r->dev->config;
	struct nlattr *nest = nla_nest_start(r->msg, IFOE_A_CONFIG);

	nla_put_u32(r->msg, IFOE_A_CONFIG_FLAGS, config->flags);
	nla_put_u32(r->msg, IFOE_A_CONFIG_ID, config->id);
	nla_put_u32(r->msg, IFOE_A_CONFIG_PHASE, config->phase);
	nla_put_u32(r->msg, IFOE_A_CONFIG_VIRTUALIZATION, config->virtualization);
	nla_put_u32(r->msg, IFOE_A_CONFIG_ENCAPSULATION, config->encapsulation);
	nla_put_u32(r->msg, IFOE_A_CONFIG_FAILOVER, config->failover);
	nla_put_u32(r->msg, IFOE_A_CONFIG_LOOPBACK, config->loopback);
	nla_put_u32(r->msg, IFOE_A_CONFIG_CIPHER, config->tenant.cipher);
	put_bitmap(r->msg, IFOE_A_CONFIG_ENABLED, config->tenant.enabled);
	nla_nest_end(r->msg, nest);

	nest = nla_nest_start(r->msg, IFOE_A_MEMBERS);
	nla_put_u32(r->msg, IFOE_A_MEMBERS_BYTES, STANDIN_BITMAP_BYTES);
	put_bitmap(r->msg, IFOE_A_MEMBERS_ALL, config->members);
	put_bitmap(r->msg, IFOE_A_MEMBERS_LOCAL, config->local);
	nla_nest_end(r->msg, nest);
	return 0;
}

static int list_station(const struct reply *r)
{
	put_label(r->msg, IFOE_A_STATION_LABEL, "ifoe", r->item);
	nla_put_u32(r->msg, IFOE_A_STATION, r->item);
	return nla_put_u32(r->msg, IFOE_A_STATION_PHYSICAL, r->item);
}

static int list_port(const struct reply *r)
{
	u32 station, total = 0, count = standin_u32(r->info, IFOE_A_COUNT);

	for (station = 0; station < standin_stations(r->dev); station++)
		total += standin_ports_in(r->dev, station);
	if (count < total)
		return -ENOSPC;
	if (count == U32_MAX)
		nla_put_u32(r->msg, IFOE_A_TOTAL_PORTS, total);
	station = r->item / r->dev->station_ports;
	put_label(r->msg, IFOE_A_PORT_LABEL, "netport", r->item);
	put_label(r->msg, IFOE_A_STATION_LABEL, "ifoe", station);
	nla_put_u32(r->msg, IFOE_A_PORT, r->item);
	nla_put_u32(r->msg, IFOE_A_PORT_IN_STATION, r->item % r->dev->station_ports);
	return nla_put_u32(r->msg, IFOE_A_STATION, station);
}

static int get_station(const struct reply *r)
{
	u32 station = standin_u32(r->info, IFOE_A_STATION);

	if (station >= standin_stations(r->dev))
		return -EINVAL;
	nla_put_u32(r->msg, IFOE_A_STATION, station);
	nla_put_u32(r->msg, IFOE_A_STATION_PHYSICAL, station);
	nla_put_u32(r->msg, IFOE_A_STATION_STATE, IFOE_STATION_ACTIVE);
	nla_put_u8(r->msg, IFOE_A_STATION_DOWN, !ports_up(r->dev, station));
	nla_put_u8(r->msg, IFOE_A_STATION_ISOLATED, false);
	nla_put_u32(r->msg, IFOE_A_STATION_GBPS, ports_up(r->dev, station) * STANDIN_PORT_GBPS);
	nla_put_u32(r->msg, IFOE_A_STATION_PORTS, standin_ports_in(r->dev, station));
	put_streams(r->msg, IFOE_A_FIRST_STREAMS, r->dev, station);
	return 0;
}

static int get_port(const struct reply *r)
{
	u32 port = standin_u32(r->info, IFOE_A_PORT);
	u8 permanent[ETH_ALEN] = { 0x02, 0xaa, 0, 0, r->dev->number, port };
	u64 flags;

	if (!standin_has_port(r->dev, port))
		return -EINVAL;
	flags = r->dev->ports[port].carrier ? IFOE_LINK_UP : 0;
	nla_put_u32(r->msg, IFOE_A_PORT_STATE, IFOE_PORT_ENABLED);
	/* Not nla_put_u64_64bit: AMD's client refuses an attribute that only pads. */
	nla_put(r->msg, IFOE_A_PORT_LINK_FLAGS, sizeof(flags), &flags);
	nla_put(r->msg, IFOE_A_MAC, ETH_ALEN, r->dev->config.ports[port].address);
	return nla_put(r->msg, IFOE_A_PERMANENT_MAC, ETH_ALEN, permanent);
}

static int get_peers(const struct reply *r)
{
	u32 id, port = standin_u32(r->info, IFOE_A_PORT), left = standin_u32(r->info, IFOE_A_COUNT);
	struct ifoe_peer *peer;

	if (r->dev->config.phase == IFOE_PHASE_DIAGNOSTICS)
		return -EBUSY;
	if (!standin_has_port(r->dev, port) || left > STANDIN_IDS)
		return -EINVAL;
	nla_put_u32(r->msg, IFOE_A_COUNT, left);
	peer = nla_data(nla_reserve(r->msg, IFOE_A_PEERS, left * sizeof(*peer)));
	memset(peer, 0, left * sizeof(*peer));
	for (id = 0; id < STANDIN_IDS && left; id++) {
		if (is_zero_ether_addr(r->dev->config.ports[port].peers[id]))
			continue;
		peer->id = id;
		ether_addr_copy(peer->mac, r->dev->config.ports[port].peers[id]);
		peer++;
		left--;
	}
	return 0;
}

static int get_paths(const struct reply *r)
{
	u32 station = standin_u32(r->info, IFOE_A_STATION), peer = standin_u32(r->info, IFOE_A_ID);
	u32 i, count, paths[IFOE_MAX_STATION_PORTS];

	if (r->dev->config.phase != IFOE_PHASE_SHOWTIME)
		return -EBUSY;
	if (station >= standin_stations(r->dev) || peer >= STANDIN_IDS)
		return -EINVAL;
	count = standin_ports_in(r->dev, station);
	for (i = 0; i < count; i++)
		paths[i] = r->dev->config.ports[station * r->dev->station_ports + i].path[peer];
	nla_put_u32(r->msg, IFOE_A_COUNT, count);
	return nla_put(r->msg, IFOE_A_PATHS, count * sizeof(*paths), paths);
}

static int (*const reads[])(const struct reply *r) = {
	[IFOE_CMD_CONNECT] = get_number,
	[IFOE_CMD_GET_VERSION] = get_version,
	[IFOE_CMD_GET_CONFIG] = get_config,
	[IFOE_CMD_GET_LIMITS] = get_limits,
	[IFOE_CMD_GET_PHASE] = get_phase,
	[IFOE_CMD_LIST_STATIONS] = list_station,
	[IFOE_CMD_LIST_PORTS] = list_port,
	[IFOE_CMD_GET_STATION] = get_station,
	[IFOE_CMD_GET_PORT] = get_port,
	[IFOE_CMD_GET_PATHS] = get_paths,
	[IFOE_CMD_GET_PEERS] = get_peers,
};

static int send_reply(struct standin_device *dev, struct genl_info *info, u32 item)
{
	struct reply reply = { .dev = dev, .info = info, .item = item };
	u8 command = info->genlhdr->cmd;
	size_t size = MESSAGE_BYTES;
	void *header;
	int err;

	if (command == IFOE_CMD_GET_PEERS)
		size += STANDIN_IDS * sizeof(struct ifoe_peer);
	reply.msg = genlmsg_new(size, GFP_KERNEL);
	if (!reply.msg)
		return -ENOMEM;
	header = genlmsg_put_reply(reply.msg, info, &family, 0, command);
	err = reads[command](&reply);
	if (err) {
		nlmsg_free(reply.msg);
		return err;
	}
	genlmsg_end(reply.msg, header);
	return genlmsg_reply(reply.msg, info);
}

static int send_replies(struct standin_device *dev, struct genl_info *info)
{
	int err = 0;
	u32 i;

	switch (info->genlhdr->cmd) {
	case IFOE_CMD_LIST_STATIONS:
		for (i = 0; !err && i < standin_stations(dev); i++)
			err = send_reply(dev, info, i);
		return err;
	case IFOE_CMD_LIST_PORTS:
		for (i = 0; !err && i < dev->nr_ports; i++)
			err = standin_has_port(dev, i) ? send_reply(dev, info, i) : 0;
		return err;
	default:
		return send_reply(dev, info, 0);
	}
}

static struct standin_device *device_of(const struct genl_info *info)
{
	const struct nlattr *attr = standin_attr(info, IFOE_A_PCI_ADDRESS);
	char address[IFOE_TEXT_BYTES];

	if (info->genlhdr->cmd != IFOE_CMD_CONNECT)
		return standin_device(standin_u32(info, IFOE_A_DEVICE));
	if (!attr || nla_strscpy(address, attr, sizeof(address)) < 0)
		return NULL;
	return standin_find(address);
}

static int run_command(struct sk_buff *request, struct genl_info *info)
{
	struct standin_device *dev = device_of(info);
	u8 command = info->genlhdr->cmd;
	int err;

	if (!dev)
		return -ENODEV;
	standin_hang(dev, command);
	mutex_lock(&dev->lock);
	dev->writes += standin_is_write(command);
	if (command == dev->fail_command)
		err = -EIO;
	else if (standin_is_write(command))
		err = standin_write(dev, info);
	else
		err = send_replies(dev, info);
	mutex_unlock(&dev->lock);
	return err;
}

static struct sk_buff *new_event(const struct standin_device *dev, enum ifoe_event kind)
{
	struct sk_buff *msg = genlmsg_new(MESSAGE_BYTES, GFP_KERNEL);
	struct timespec64 now;
	struct nlattr *nest;
	u64 value;

	if (!msg)
		return NULL;
	ktime_get_real_ts64(&now);
	genlmsg_put(msg, 0, 0, &family, 0, kind);
	nla_put_u32(msg, IFOE_E_DEVICE, dev->number);
	nest = nla_nest_start(msg, IFOE_E_TIME);
	value = now.tv_sec;
	nla_put(msg, IFOE_E_TIME_SECONDS, sizeof(value), &value);
	value = now.tv_nsec;
	nla_put(msg, IFOE_E_TIME_NANOSECONDS, sizeof(value), &value);
	nla_nest_end(msg, nest);
	return msg;
}

static void send_event(struct sk_buff *msg)
{
	nlmsg_end(msg, nlmsg_hdr(msg));
	genlmsg_multicast(&family, msg, 0, 0, GFP_KERNEL);
}

void standin_announce_phase(struct standin_device *dev)
{
	struct sk_buff *msg = new_event(dev, IFOE_EVENT_PHASE);
	u64 phase = dev->config.phase;

	if (!msg)
		return;
	nla_put(msg, IFOE_E_PHASE, sizeof(phase), &phase);
	send_event(msg);
}

void standin_announce_port(struct standin_device *dev, u32 port)
{
	struct sk_buff *msg = new_event(dev, IFOE_EVENT_PORT);

	if (!msg)
		return;
	put_label(msg, IFOE_E_LABEL, "netport", port);
	nla_put_u32(msg, IFOE_E_INDEX, port);
	nla_put_u8(msg, IFOE_E_DOWN, !dev->ports[port].carrier);
	send_event(msg);
}

void standin_announce_station(struct standin_device *dev, u32 station)
{
	struct sk_buff *msg = new_event(dev, IFOE_EVENT_STATION);

	if (!msg)
		return;
	put_label(msg, IFOE_E_LABEL, "ifoe", station);
	nla_put_u32(msg, IFOE_E_INDEX, station);
	nla_put_u8(msg, IFOE_E_DOWN, !ports_up(dev, station));
	nla_put_u8(msg, IFOE_E_ISOLATED, false);
	nla_put_u32(msg, IFOE_E_PORTS, standin_ports_in(dev, station));
	put_streams(msg, IFOE_E_FIRST_STREAMS, dev, station);
	send_event(msg);
}

static struct genl_small_ops ops[ARRAY_SIZE(reads)];

static const struct genl_multicast_group groups[] = { { .name = IFOE_EVENT_GROUP } };

static struct genl_family family = {
	.name = IFOE_FAMILY,
	.version = IFOE_FAMILY_VERSION,
	.module = THIS_MODULE,
	.small_ops = ops,
	.resv_start_op = ARRAY_SIZE(reads),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int standin_netlink_init(bool serial, u8 last_command)
{
	u8 command;

	for (command = 0; command < ARRAY_SIZE(reads) && command <= last_command; command++) {
		if (!reads[command] && !standin_is_write(command))
			continue;
		ops[family.n_small_ops++] = (struct genl_small_ops){
			.cmd = command, .doit = run_command, .flags = GENL_ADMIN_PERM
		};
	}
	family.parallel_ops = !serial;
	return genl_register_family(&family);
}

void standin_netlink_exit(void)
{
	genl_unregister_family(&family);
}

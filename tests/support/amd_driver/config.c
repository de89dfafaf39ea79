// SPDX-License-Identifier: GPL-2.0-only
/* The commands that write, with the phases that take them and the errors that they give. */

#include "standin.h"

#define PROVIDER BIT(IFOE_PHASE_PROVIDER)
#define TENANT BIT(IFOE_PHASE_TENANT)
#define SHOWTIME BIT(IFOE_PHASE_SHOWTIME)
#define ANY_PHASE U8_MAX

/* Returns NULL unless the attribute has just that size. */
static void *payload(const struct nlattr *attr, size_t size)
{
	return attr && nla_len(attr) == size ? nla_data(attr) : NULL;
}

static int read_bitmap(unsigned long *bitmap, const struct nlattr *attr, u32 size)
{
	u32 words[STANDIN_IDS / 32] = {};

	if (size > sizeof(words) || size % sizeof(u32) || !payload(attr, size))
		return -EINVAL;
	memcpy(words, nla_data(attr), size);
	bitmap_from_arr32(bitmap, words, STANDIN_IDS);
	return 0;
}

void standin_clear(struct standin_device *dev)
{
	struct standin_config *config = &dev->config;
	u32 port;

	memset(config, 0, sizeof(*config));
	config->phase = IFOE_PHASE_PROVIDER;
	config->failover = IFOE_FAILOVER_ON;
	for (port = 0; port < dev->nr_ports; port++)
		memset(config->ports[port].path, port, STANDIN_IDS);
}

static int reset(struct standin_device *dev, const struct genl_info *info)
{
	standin_clear(dev);
	dev->resets++;
	standin_announce_phase(dev);
	return 0;
}

static int set_phase(struct standin_device *dev, const struct genl_info *info)
{
	struct standin_config *config = &dev->config;
	u32 next = standin_u32(info, IFOE_A_PHASE);

	if (next == IFOE_PHASE_PROVIDER)
		return reset(dev, info);
	if (next == IFOE_PHASE_TENANT && BIT(config->phase) & (TENANT | SHOWTIME)) {
		memset(&config->tenant, 0, sizeof(config->tenant));
		dev->resets++;
	} else if (next == IFOE_PHASE_TENANT || next == IFOE_PHASE_DIAGNOSTICS) {
		if (config->phase != IFOE_PHASE_PROVIDER)
			return -ERANGE;
	} else if (next != IFOE_PHASE_SHOWTIME || config->phase != IFOE_PHASE_TENANT) {
		return -ERANGE;
	}
	config->phase = next;
	standin_announce_phase(dev);
	return 0;
}

static int set_id(struct standin_device *dev, const struct genl_info *info)
{
	u32 id = standin_u32(info, IFOE_A_ID);

	if (id >= STANDIN_IDS)
		return -EINVAL;
	dev->config.id = id;
	dev->config.flags |= IFOE_FLAG_HAS_ID;
	return 0;
}

static int set_members(struct standin_device *dev, const struct genl_info *info)
{
	const struct nlattr *nest = standin_attr(info, IFOE_A_MEMBERS);
	DECLARE_BITMAP(members, STANDIN_IDS);
	DECLARE_BITMAP(local, STANDIN_IDS);
	const u32 *size;

	size = nest ? payload(nla_find_nested(nest, IFOE_A_MEMBERS_BYTES), sizeof(u32)) : NULL;
	if (!size || read_bitmap(members, nla_find_nested(nest, IFOE_A_MEMBERS_ALL), *size) ||
	    read_bitmap(local, nla_find_nested(nest, IFOE_A_MEMBERS_LOCAL), *size) ||
	    !bitmap_subset(local, members, STANDIN_IDS))
		return -EINVAL;
	bitmap_copy(dev->config.members, members, STANDIN_IDS);
	bitmap_copy(dev->config.local, local, STANDIN_IDS);
	return 0;
}

static int set_modes(struct standin_device *dev, const struct genl_info *info)
{
	u32 virtualization = standin_u32(info, IFOE_A_CONFIG_VIRTUALIZATION);
	u32 encapsulation = standin_u32(info, IFOE_A_CONFIG_ENCAPSULATION);
	u32 failover = standin_u32(info, IFOE_A_CONFIG_FAILOVER);
	u32 loopback = standin_u32(info, IFOE_A_CONFIG_LOOPBACK);

	if (virtualization > 1 || encapsulation > 2 || failover > 1 || loopback > 2)
		return -EINVAL;
	dev->config.virtualization = virtualization;
	dev->config.encapsulation = encapsulation;
	dev->config.failover = failover;
	dev->config.loopback = loopback;
	return 0;
}

/* The other encapsulations want IP addresses, which the stand-in does not keep. */
static bool takes_macs(const struct standin_device *dev, const struct genl_info *info)
{
	return dev->config.encapsulation == IFOE_ENCAPSULATION_ETHERNET &&
	       standin_u32(info, IFOE_A_ADDRESS_TYPE) == IFOE_ADDRESS_MAC &&
	       standin_has_port(dev, standin_u32(info, IFOE_A_PORT));
}

static int set_address(struct standin_device *dev, const struct genl_info *info)
{
	const u8 *mac = payload(standin_attr(info, IFOE_A_MAC), ETH_ALEN);

	if (!mac || !takes_macs(dev, info))
		return -EINVAL;
	ether_addr_copy(dev->config.ports[standin_u32(info, IFOE_A_PORT)].address, mac);
	return 0;
}

static int set_peers(struct standin_device *dev, const struct genl_info *info)
{
	u32 i, count = standin_u32(info, IFOE_A_COUNT), port = standin_u32(info, IFOE_A_PORT);
	const struct ifoe_peer *peers;

	peers = payload(standin_attr(info, IFOE_A_PEERS), array_size(count, sizeof(*peers)));
	if (!peers || !takes_macs(dev, info))
		return -EINVAL;
	for (i = 0; i < count; i++)
		if (peers[i].id >= STANDIN_IDS)
			return -EINVAL;
	for (i = 0; i < count; i++)
		ether_addr_copy(dev->config.ports[port].peers[peers[i].id], peers[i].mac);
	return 0;
}

static int set_enabled(struct standin_device *dev, const struct genl_info *info)
{
	DECLARE_BITMAP(enabled, STANDIN_IDS);

	if (read_bitmap(enabled, standin_attr(info, IFOE_A_ENABLED),
			standin_u32(info, IFOE_A_ENABLED_BYTES)) ||
	    !bitmap_subset(enabled, dev->config.members, STANDIN_IDS))
		return -EINVAL;
	bitmap_copy(dev->config.tenant.enabled, enabled, STANDIN_IDS);
	return 0;
}

static int set_cipher(struct standin_device *dev, const struct genl_info *info)
{
	u32 cipher = standin_u32(info, IFOE_A_CIPHER);

	if (cipher > IFOE_CIPHER_AES_GCM_256)
		return -EINVAL;
	dev->config.tenant.cipher = cipher;
	return 0;
}

static int set_key(struct standin_device *dev, const struct genl_info *info)
{
	const u8 *secret = payload(standin_attr(info, IFOE_A_KEY), IFOE_KEY_BYTES);
	u32 slot = standin_u32(info, IFOE_A_KEY_SLOT);
	struct standin_key *key;

	if (dev->config.tenant.cipher == IFOE_CIPHER_NONE)
		return -ENODEV;
	if (slot >= ARRAY_SIZE(dev->config.tenant.receive))
		return -EINVAL;
	key = &dev->config.tenant.receive[slot];
	if (info->genlhdr->cmd == IFOE_CMD_DROP_RECEIVE_KEY) {
		key->valid = false;
		return 0;
	}
	if (!secret || standin_u32(info, IFOE_A_KEY_WORDS) != IFOE_KEY_BYTES / sizeof(u32))
		return -EINVAL;
	if (info->genlhdr->cmd == IFOE_CMD_SET_SEND_KEY) {
		key = &dev->config.tenant.send;
		dev->config.tenant.send_slot = slot;
	}
	key->valid = true;
	memcpy(key->secret, secret, IFOE_KEY_BYTES);
	return 0;
}

static int set_paths(struct standin_device *dev, const struct genl_info *info)
{
	u32 station = standin_u32(info, IFOE_A_STATION), peer = standin_u32(info, IFOE_A_ID);
	const u8 *resume = payload(standin_attr(info, IFOE_A_RESUME), 1);
	u32 i, count, first = station * dev->station_ports;
	const u32 *paths;

	if (station >= standin_stations(dev) || (peer != U32_MAX && peer >= STANDIN_IDS))
		return -EINVAL;
	count = standin_ports_in(dev, station);
	paths = payload(standin_attr(info, IFOE_A_PATHS), count * sizeof(*paths));
	if (!paths || !resume || standin_u32(info, IFOE_A_COUNT) != count)
		return -EINVAL;
	for (i = 0; i < count; i++)
		if (paths[i] - first >= count)
			return -EINVAL;
	for (i = 0; i < count; i++) {
		if (peer == U32_MAX)
			memset(dev->config.ports[first + i].path, paths[i], STANDIN_IDS);
		else
			dev->config.ports[first + i].path[peer] = paths[i];
		dev->config.ports[first + i].moved_streams = 0;
		if (*resume)
			dev->config.ports[first + i].paused_streams = 0;
	}
	return 0;
}

static const struct {
	int (*run)(struct standin_device *dev, const struct genl_info *info);
	u8 phases;
	bool is_tenants;
} writes[] = {
	[IFOE_CMD_RESET] = { reset, ANY_PHASE },
	[IFOE_CMD_SET_PHASE] = { set_phase, ANY_PHASE },
	[IFOE_CMD_SET_ID] = { set_id, PROVIDER },
	[IFOE_CMD_SET_MEMBERS] = { set_members, PROVIDER },
	[IFOE_CMD_SET_MODES] = { set_modes, PROVIDER },
	[IFOE_CMD_SET_ADDRESS] = { set_address, PROVIDER },
	[IFOE_CMD_SET_PEERS] = { set_peers, PROVIDER },
	[IFOE_CMD_SET_ENABLED] = { set_enabled, TENANT, true },
	[IFOE_CMD_SET_CIPHER] = { set_cipher, TENANT, true },
	[IFOE_CMD_SET_SEND_KEY] = { set_key, TENANT | SHOWTIME, true },
	[IFOE_CMD_SET_RECEIVE_KEY] = { set_key, TENANT | SHOWTIME, true },
	[IFOE_CMD_DROP_RECEIVE_KEY] = { set_key, TENANT | SHOWTIME, true },
	[IFOE_CMD_SET_PATHS] = { set_paths, SHOWTIME },
};

bool standin_is_write(u8 command)
{
	return command < ARRAY_SIZE(writes) && writes[command].run;
}

int standin_write(struct standin_device *dev, const struct genl_info *info)
{
	u8 command = info->genlhdr->cmd;

	if (!(writes[command].phases & BIT(dev->config.phase)))
		return -EBUSY;
	/* In a virtualized host the tenant is another PCI function. */
	if (writes[command].is_tenants && dev->config.virtualization != IFOE_BARE_METAL)
		return -EPERM;
	return writes[command].run(dev, info);
}

/* The streams on @port time out: they move to another port of its station, or pause. */
void standin_time_out(struct standin_device *dev, u32 port)
{
	u32 station = port / dev->station_ports, first = station * dev->station_ports;
	u32 i, peer, spare = port, count = standin_ports_in(dev, station);
	struct standin_config *config = &dev->config;

	if (config->phase != IFOE_PHASE_SHOWTIME)
		return;
	for (i = first; i < first + count; i++)
		if (i != port && dev->ports[i].carrier && config->failover == IFOE_FAILOVER_ON)
			spare = i;
	for (i = first; i < first + count; i++) {
		for_each_set_bit(peer, config->tenant.enabled, STANDIN_IDS) {
			if (peer == config->id || config->ports[i].path[peer] != port)
				continue;
			config->ports[i].path[peer] = spare;
			if (spare == port)
				config->ports[port].paused_streams++;
			else
				config->ports[port].moved_streams++;
		}
	}
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A stand-in for AMD's ifoe-cfg driver and for amdgpu's UALink files, for tests
 * only. It has no data path. Each port is a network device of the first
 * namespace, which gives it carrier and counters and carries its pings.
 */
#ifndef _STANDIN_H
#define _STANDIN_H

#include <linux/etherdevice.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <net/genetlink.h>

#include "ifoe_abi.h"

#define STANDIN_IDS 256
#define STANDIN_BITMAP_BYTES (STANDIN_IDS / 8)
#define STANDIN_EVERY_IOCTL 253
#define STANDIN_AMDGPU_WRITES 254
#define STANDIN_PORT_GBPS 10

struct standin_port {
	char netdev[IFNAMSIZ];	/* empty where the station has no such port */
	bool carrier;
};

struct standin_key {
	bool valid;
	u8 secret[IFOE_KEY_BYTES];
};

/* What a reset erases. */
struct standin_config {
	enum ifoe_phase phase;
	u32 flags, id, virtualization, encapsulation, failover, loopback;
	DECLARE_BITMAP(members, STANDIN_IDS);
	DECLARE_BITMAP(local, STANDIN_IDS);

	struct {
		DECLARE_BITMAP(enabled, STANDIN_IDS);
		u32 cipher, send_slot;
		struct standin_key send, receive[2];
	} tenant;

	struct {
		u8 address[ETH_ALEN] __aligned(2);
		u8 peers[STANDIN_IDS][ETH_ALEN] __aligned(2);
		/* For each peer, the port that this port's own path takes. */
		u8 path[STANDIN_IDS];
		u32 moved_streams, paused_streams;
	} ports[IFOE_MAX_PORTS];
};

struct standin_vpod {
	u32 id, size;
	DECLARE_BITMAP(members, STANDIN_IDS);
};

struct standin_gpu {
	struct kobject kobj;
	struct standin_device *dev;
	const char *state;
	u32 id;
	struct standin_vpod vpod, staged;
};

struct standin_device {
	u32 number, station_ports, nr_ports;
	char pci_address[IFOE_TEXT_BYTES];
	char node_name[IFOE_TEXT_BYTES];
	struct miscdevice node;
	struct kobject *pci_dir;
	struct standin_gpu *gpu;
	wait_queue_head_t released;
	u32 hang, hung;

	struct mutex lock;	/* for all that follows */
	struct standin_port ports[IFOE_MAX_PORTS];
	struct standin_config config;
	struct list_head pings;
	u32 fail_command, last_ping, writes, resets, pings_sent, fec_rate;
};

struct standin_ping {
	struct list_head link;
	u32 handle, port, peer, count, answered;
	unsigned long deadline;
	bool started;
};

static inline bool standin_has_port(const struct standin_device *dev, u32 port)
{
	return port < dev->nr_ports && dev->ports[port].netdev[0];
}

static inline u32 standin_stations(const struct standin_device *dev)
{
	return dev->nr_ports / dev->station_ports;
}

/* A station's missing ports are its last. */
static inline u32 standin_ports_in(const struct standin_device *dev, u32 station)
{
	u32 count = 0;

	while (count < dev->station_ports &&
	       standin_has_port(dev, station * dev->station_ports + count))
		count++;
	return count;
}

/* control.c: devices last until the module is unloaded. */
struct standin_device *standin_device(u32 number);
struct standin_device *standin_find(const char *pci_address);
void standin_hang(struct standin_device *dev, u32 command);

/* netlink.c */
int standin_netlink_init(bool serial, u8 last_command);
void standin_netlink_exit(void);
void standin_announce_phase(struct standin_device *dev);
void standin_announce_port(struct standin_device *dev, u32 port);
void standin_announce_station(struct standin_device *dev, u32 station);
struct nlattr *standin_attr(const struct genl_info *info, int type);
u32 standin_u32(const struct genl_info *info, int type);

/* config.c: the commands that write, and what the firmware does unasked. Under dev->lock. */
void standin_clear(struct standin_device *dev);
int standin_write(struct standin_device *dev, const struct genl_info *info);
bool standin_is_write(u8 command);
void standin_time_out(struct standin_device *dev, u32 port);

/* wire.c */
int standin_wire_init(void);
void standin_wire_exit(void);
void standin_read_carrier(struct standin_device *dev);
void standin_send_ping(struct standin_device *dev, const struct standin_ping *ping);

/* ioctl.c */
extern const struct file_operations standin_node_fops;

/* amdgpu.c */
int standin_gpu_add(struct standin_device *dev, struct kobject *parent, bool takes_vpods);
void standin_gpu_remove(struct standin_device *dev);
void standin_gpu_join_ppod(struct standin_gpu *gpu, u32 id);

#endif /* _STANDIN_H */

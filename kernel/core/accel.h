/* SPDX-License-Identifier: GPL-2.0-only */
/* The accelerator, and the host (a network namespace) that it belongs to. */
#ifndef _UALINK_ACCEL_H
#define _UALINK_ACCEL_H

#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/idr.h>
#include <linux/rhashtable-types.h>
#include <linux/rwsem.h>
#include <linux/ualink_provider.h>
#include <linux/workqueue.h>

/* Accelerators on one machine, in all its network namespaces. */
#define UALINK_MAX_DEVICES 4096

/* The accelerators of one network namespace. */
struct ualink_host {
	struct mutex lock;		/* guards @accels and @generation */
	struct list_head accels;
	unsigned int generation;	/* changes with the list, to flag a torn dump */
};

struct ualink_port {
	struct ualink_link link;
	atomic64_t counters[__UALINK_CNT_COUNT];
};

/* A key's secret. @bytes points into the netlink request, so the core has no copy to wipe. */
struct ualink_secret {
	u64 key_id;
	const u8 *bytes;
};

/* Documentation/develop/driver.md gives the order of the locks. */
struct ualink_accel {
	struct device dev;
	struct cdev cdev;
	struct list_head host_node;
	u64 guid;
	u64 domain_id;			/* from the node's agent; zero if it has named none */
	u32 index;
	char provider[UALINK_MAX_PROVIDER_NAME + 1];
	unsigned int stations;
	unsigned int ports_per_station;
	unsigned int nr_ports;
	bool can_encrypt;

	/* @net, @ops and @priv are invalid once the accelerator is dead. */
	struct net *net;
	const struct ualink_provider_ops *ops;
	void *priv;
	struct rw_semaphore users;	/* read-held while those are used */
	bool dead;

	struct mutex lock;		/* guards reconfiguration and these lists */
	struct list_head windows;
	struct list_head imports;
	struct list_head queues;
	struct ida queue_indices;
	struct rhashtable handles;
	unsigned int nr_windows;
	atomic_t nr_imports;
	struct delayed_work notify_work;

	struct mutex state_lock;	/* guards the links, and orders notifications */
	struct ualink_config *config;	/* written under @lock and @state_lock */
	u64 config_writes;

	DECLARE_BITMAP(old_peers, UALINK_MAX_ACCELS);	/* see ualink_report_peer_version() */
	atomic64_t local_counters[__UALINK_CNT_COUNT];
	struct ualink_port ports[];
};

static inline struct ualink_accel *ualink_accel_of(struct device *dev)
{
	return container_of(dev, struct ualink_accel, dev);
}

static inline struct ualink_accel *ualink_accel_get(struct ualink_accel *accel)
{
	get_device(&accel->dev);
	return accel;
}

static inline void ualink_accel_put(struct ualink_accel *accel)
{
	put_device(&accel->dev);
}

static inline bool ualink_accel_dead(const struct ualink_accel *accel)
{
	return READ_ONCE(accel->dead);
}

/* Keeps the provider and the namespace until ualink_accel_leave(). Fails if they are gone. */
static inline bool ualink_accel_enter(struct ualink_accel *accel)
{
	down_read(&accel->users);
	if (likely(!ualink_accel_dead(accel)))
		return true;
	up_read(&accel->users);
	return false;
}

static inline void ualink_accel_leave(struct ualink_accel *accel)
{
	up_read(&accel->users);
}

/* accel.c */
extern unsigned int ualink_host_id;	/* for net_generic() */

struct ualink_host *ualink_host_of(struct net *net);
struct ualink_accel *ualink_accel_find(struct net *net, u64 guid);
struct ualink_accel *ualink_accel_find_member(struct net *net, u32 vpod, u16 id);
void ualink_accel_count_window(struct ualink_accel *accel, int change);
int ualink_accel_bind_port(struct ualink_accel *accel, unsigned int port, u32 ifindex,
			   struct netlink_ext_ack *extack);

/* config.c */
struct ualink_config *ualink_config_alloc(unsigned int nr_ports);
int ualink_config_apply(struct ualink_accel *accel, struct ualink_config *config,
			const struct ualink_secret *secret, struct netlink_ext_ack *extack);

/* device.c */
extern const struct file_operations ualink_device_fops;

/* keys.c */
int ualink_keys_check(const struct ualink_accel *accel, const struct ualink_config *config,
		      struct netlink_ext_ack *extack);
int ualink_keys_fill(struct ualink_accel *accel, struct ualink_config *config,
		     const struct ualink_secret *secret, struct netlink_ext_ack *extack);
void ualink_keys_drop(struct ualink_accel *accel, const struct ualink_config *config,
		      const struct ualink_config *except);

/* sysfs.c */
extern const struct attribute_group *ualink_groups[];

#endif /* _UALINK_ACCEL_H */

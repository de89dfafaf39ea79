/* SPDX-License-Identifier: GPL-2.0-only */
/* Creating and deleting accelerators. */
#ifndef _UALINK_REGISTRY_H
#define _UALINK_REGISTRY_H

#include <linux/ualink_provider.h>

struct ualink_accel_spec {
	const char *provider;
	u64 guid;
	unsigned int stations;
	unsigned int ports_per_station;
};

int ualink_registry_init(void);
void ualink_registry_exit(void);
int ualink_accel_create(struct net *net, const struct ualink_accel_spec *spec,
			struct netlink_ext_ack *extack);
int ualink_accel_delete(struct ualink_accel *accel);

#endif /* _UALINK_REGISTRY_H */

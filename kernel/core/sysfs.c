// SPDX-License-Identifier: GPL-2.0-only
/* /sys/class/ualink/ualinkN: read-only, and the same from every namespace. */

#include <linux/sysfs.h>
#include <net/net_namespace.h>

#include "accel.h"

/* Deletion removes the files, and waits for their readers, before anything else. */
#define UALINK_ATTR(name, format, ...)							\
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr,	\
				   char *buf)						\
	{										\
		struct ualink_accel *accel = ualink_accel_of(dev);			\
		ssize_t length;								\
											\
		mutex_lock(&accel->state_lock);						\
		length = sysfs_emit(buf, format, __VA_ARGS__);				\
		mutex_unlock(&accel->state_lock);					\
		return length;								\
	}										\
	static DEVICE_ATTR_RO(name)

UALINK_ATTR(guid, "0x%016llx\n", accel->guid);
UALINK_ATTR(provider, "%s\n", accel->provider);
UALINK_ATTR(netns, "%u\n", accel->net->ns.inum);
UALINK_ATTR(stations, "%u\n", accel->stations);
UALINK_ATTR(ports_per_station, "%u\n", accel->ports_per_station);
UALINK_ATTR(accel_id, "%d\n", accel->config->id == UALINK_ID_NONE ? -1 : accel->config->id);
UALINK_ATTR(vpod_id, "%u\n", accel->config->vpod);
UALINK_ATTR(vpod_size, "%u\n", bitmap_weight(accel->config->members, UALINK_MAX_ACCELS));
UALINK_ATTR(vpod_members, "%*pbl\n", UALINK_MAX_ACCELS, accel->config->members);

static struct attribute *ualink_attrs[] = {
	&dev_attr_guid.attr,
	&dev_attr_provider.attr,
	&dev_attr_netns.attr,
	&dev_attr_stations.attr,
	&dev_attr_ports_per_station.attr,
	&dev_attr_accel_id.attr,
	&dev_attr_vpod_id.attr,
	&dev_attr_vpod_size.attr,
	&dev_attr_vpod_members.attr,
	NULL
};

static const struct attribute_group ualink_group = {
	.attrs = ualink_attrs,
};

const struct attribute_group *ualink_groups[] = { &ualink_group, NULL };

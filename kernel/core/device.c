// SPDX-License-Identifier: GPL-2.0-only
/* /dev/ualinkN, whose ioctls create windows, regions, imports and queues. */

#include <linux/module.h>

#include "accel.h"
#include "import.h"
#include "ioctl.h"
#include "netlink.h"
#include "queue.h"
#include "reduce.h"
#include "region.h"
#include "window.h"

static int device_query(struct ualink_call *call)
{
	struct ualink_query *query = &call->arg.query;
	struct ualink_accel *accel = call->object;

	if (!ualink_accel_enter(accel))
		return -ENODEV;
	query->timeout_ms = accel->ops->timeout_ms();
	ualink_accel_leave(accel);

	query->guid = accel->guid;
	query->domain_id = READ_ONCE(accel->domain_id);
	query->features = UALINK_FEATURE_SIGNAL | UALINK_FEATURE_POLL | UALINK_FEATURE_ATTACH |
			  UALINK_FEATURE_READ_ONLY | UALINK_FEATURE_CHECK_PINS;
	query->stations = accel->stations;
	query->ports_per_station = accel->ports_per_station;

	mutex_lock(&accel->state_lock);
	query->accel_id = accel->config->id;
	query->vpod_id = accel->config->vpod;
	ualink_bitmap_to_bytes(query->members, accel->config->members);
	mutex_unlock(&accel->state_lock);
	return ualink_call_reply(call);
}

static const struct ualink_ioctl device_ioctls[] = {
	UALINK_IOCTL(UALINK_IOC_QUERY, ualink_query, members, 0, device_query),
	UALINK_IOCTL(UALINK_IOC_CREATE_WINDOW, ualink_create_window, handle,
		     UALINK_WINDOW_PINNED | UALINK_WINDOW_READ_ONLY, ualink_window_ioctl_create),
	UALINK_IOCTL(UALINK_IOC_CREATE_REGION, ualink_create_region, fd,
		     UALINK_REGION_PINNED | UALINK_REGION_READ_ONLY, ualink_region_ioctl_create),
	UALINK_IOCTL(UALINK_IOC_IMPORT_WINDOW, ualink_import_window, fd, UALINK_MAPPING_NO_SIGBUS,
		     ualink_import_ioctl_create),
	UALINK_IOCTL(UALINK_IOC_CREATE_QUEUE, ualink_create_queue, fd, UALINK_QUEUE_EVENTFD,
		     ualink_queue_ioctl_create),
	UALINK_IOCTL(UALINK_IOC_ENGINES, ualink_find_engines, engines, 0,
		     ualink_reduce_ioctl_engines),
	UALINK_IOCTL(UALINK_IOC_REDUCE, ualink_reduce, engines, 0, ualink_reduce_ioctl_run),
};

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (ualink_accel_dead(file->private_data))
		return -ENODEV;
	return ualink_ioctl(device_ioctls, ARRAY_SIZE(device_ioctls), file, cmd, arg);
}

static int device_open(struct inode *inode, struct file *file)
{
	struct ualink_accel *accel = container_of(inode->i_cdev, struct ualink_accel, cdev);

	file->private_data = ualink_accel_get(accel);
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	ualink_accel_put(file->private_data);
	return 0;
}

const struct file_operations ualink_device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

// SPDX-License-Identifier: GPL-2.0-only
/* Regions: local buffers for loads and stores, which the driver can reach in any context. */

#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "account.h"
#include "ioctl.h"
#include "memory.h"
#include "region.h"

struct ualink_region {
	struct ualink_memory *memory;
	struct ualink_account *account;
};

static void region_free(struct ualink_region *region)
{
	if (!IS_ERR_OR_NULL(region->memory))
		ualink_memory_put(region->memory);
	if (!IS_ERR(region->account))
		ualink_account_uncharge(region->account, UALINK_RES_REGION);
	kfree(region);
}

static int region_release(struct inode *inode, struct file *file)
{
	region_free(file->private_data);
	return 0;
}

static int region_mmap(struct file *file, struct vm_area_struct *vma)
{
	return ualink_memory_mmap(ualink_region_memory(file), vma);
}

static int region_ioctl_check_pins(struct ualink_call *call)
{
	struct ualink_region *region = call->object;

	return ualink_memory_check_pins(region->memory, call->arg.check.offset,
					call->arg.check.length);
}

static const struct ualink_ioctl region_ioctls[] = {
	UALINK_IOCTL(UALINK_IOC_CHECK_PINS, ualink_check_pins, length, 0, region_ioctl_check_pins),
};

static long region_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ualink_ioctl(region_ioctls, ARRAY_SIZE(region_ioctls), file, cmd, arg);
}

static const struct file_operations region_fops = {
	.owner = THIS_MODULE,
	.release = region_release,
	.mmap = region_mmap,
	.unlocked_ioctl = region_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* NULL unless @file is a region. */
struct ualink_memory *ualink_region_memory(struct file *file)
{
	struct ualink_region *region = file->private_data;

	return file->f_op == &region_fops ? region->memory : NULL;
}

static struct file *region_open(struct ualink_region *region,
				const struct ualink_create_region *arg)
{
	region->account = ualink_account_charge(UALINK_RES_REGION);
	if (IS_ERR(region->account))
		return ERR_CAST(region->account);
	region->memory = ualink_memory_create(arg->flags, arg->addr, arg->length);
	if (IS_ERR(region->memory))
		return ERR_CAST(region->memory);
	return anon_inode_getfile("[ualink-region]", &region_fops, region, O_RDWR);
}

int ualink_region_ioctl_create(struct ualink_call *call)
{
	struct ualink_create_region *arg = &call->arg.region;
	struct ualink_region *region;
	struct file *file;

	if (arg->reserved)
		return -EOPNOTSUPP;

	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region)
		return -ENOMEM;
	file = region_open(region, arg);
	if (IS_ERR(file)) {
		region_free(region);
		return PTR_ERR(file);
	}
	return ualink_call_reply_file(call, file, &arg->fd);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * amdgpu's directory "ualink" for one GPU. The files that take a vPod are in "config", or else in
 * "tools", where a test plays the operator with AMD's tools.
 */

#include <linux/slab.h>

#include "standin.h"

static const char unconfigured[] = "unconfigured";
static const char in_ppod[] = "ppod_configured";
static const char in_vpod[] = "vpod_configured";
static const char active[] = "active";

/* For every struct standin_gpu. Taken before a device's lock. */
static DEFINE_MUTEX(gpus_lock);

static struct standin_gpu *lock_gpu(struct kobject *kobj)
{
	mutex_lock(&gpus_lock);
	return container_of(kobj, struct standin_gpu, kobj);
}

static ssize_t show_members(const struct standin_vpod *vpod, char *buf)
{
	int id, length = 0;

	for_each_set_bit(id, vpod->members, STANDIN_IDS)
		length += sysfs_emit_at(buf, length, length ? " %d" : "%d", id);
	return length + sysfs_emit_at(buf, length, "\n");
}

static ssize_t info_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	struct standin_gpu *gpu = lock_gpu(kobj);
	const char *name = attr->attr.name;
	ssize_t length;

	if (!strcmp(name, "accel_state"))
		length = sysfs_emit(buf, "%s\n", gpu->state);
	else if (!strcmp(name, "accel_id"))
		length = sysfs_emit(buf, "%u\n", gpu->id);
	else if (!strcmp(name, "vpod_id"))
		length = sysfs_emit(buf, "%u\n", gpu->vpod.id);
	else if (!strcmp(name, "vpod_size"))
		length = sysfs_emit(buf, "%u\n", gpu->vpod.size);
	else
		length = show_members(&gpu->vpod, buf);
	mutex_unlock(&gpus_lock);
	return length;
}

static int stage_members(struct standin_vpod *vpod, const char *text)
{
	char *copy = kstrdup(text, GFP_KERNEL), *rest = copy;
	int err = copy ? 0 : -ENOMEM;
	u32 id;

	bitmap_zero(vpod->members, STANDIN_IDS);
	while (!err && rest) {
		err = kstrtou32(strsep(&rest, ", "), 10, &id);
		if (!err && id >= STANDIN_IDS)
			err = -ERANGE;
		if (!err)
			__set_bit(id, vpod->members);
	}
	kfree(copy);
	return err;
}

/*
 * The host's members become active together, once they all agree and every GPU has a pPod. Until
 * then a commit succeeds, and nothing says that it had no effect but the state.
 */
static void activate(const struct standin_gpu *gpu)
{
	const struct standin_device *dev;
	u32 number;

	for (number = 0; (dev = standin_device(number)); number++) {
		const struct standin_gpu *other = dev->gpu;

		if (other->state == unconfigured)
			return;
		if (test_bit(other->id, gpu->vpod.members) &&
		    memcmp(&other->vpod, &gpu->vpod, sizeof(gpu->vpod)))
			return;
	}
	for (number = 0; (dev = standin_device(number)); number++)
		if (test_bit(dev->gpu->id, gpu->vpod.members))
			dev->gpu->state = active;
}

static int commit(struct standin_gpu *gpu)
{
	const struct standin_vpod *next = &gpu->staged;

	if (gpu->state == unconfigured)
		return -EINVAL;
	if (next->id) {
		if (next->size != bitmap_weight(next->members, STANDIN_IDS) ||
		    !test_bit(gpu->id, next->members))
			return -EINVAL;
		/* A GPU passes through vPod 0 on its way to another. */
		if (gpu->vpod.id && gpu->vpod.id != next->id)
			return -EINVAL;
	}
	gpu->vpod = *next;
	if (!next->id) {
		gpu->state = in_ppod;
		return 0;
	}
	if (gpu->state != active)
		gpu->state = in_vpod;
	activate(gpu);
	return 0;
}

static ssize_t config_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count)
{
	struct standin_gpu *gpu = lock_gpu(kobj);
	const char *name = attr->attr.name;
	int err;

	mutex_lock(&gpu->dev->lock);
	gpu->dev->writes++;
	if (gpu->dev->fail_command == STANDIN_AMDGPU_WRITES)
		err = -EBUSY;
	else if (!strcmp(name, "vpod_id"))
		err = kstrtou32(buf, 10, &gpu->staged.id);
	else if (!strcmp(name, "vpod_size"))
		err = kstrtou32(buf, 10, &gpu->staged.size);
	else if (!strcmp(name, "vpod_active_accels"))
		err = stage_members(&gpu->staged, buf);
	else
		err = sysfs_streq(buf, "true") ? commit(gpu) : -EINVAL;
	mutex_unlock(&gpu->dev->lock);
	mutex_unlock(&gpus_lock);
	return err ?: count;
}

#define INFO(name) (&(struct kobj_attribute)__ATTR(name, 0444, info_show, NULL).attr)
#define CONFIG(name) (&(struct kobj_attribute)__ATTR(name, 0200, NULL, config_store).attr)

static struct attribute *info_attrs[] = {
	INFO(accel_state), INFO(accel_id), INFO(vpod_id), INFO(vpod_size), INFO(vpod_active_accels),
	NULL
};
ATTRIBUTE_GROUPS(info);

static struct attribute *config_attrs[] = {
	CONFIG(vpod_id), CONFIG(vpod_size), CONFIG(vpod_active_accels), CONFIG(commit), NULL
};

static const struct attribute_group config_group = { .name = "config", .attrs = config_attrs };
static const struct attribute_group tools_group = { .name = "tools", .attrs = config_attrs };

static ssize_t serial_number_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "GPU-%s\n", kobject_name(kobj));
}

static struct kobj_attribute serial_number = __ATTR_RO(serial_number);

static void release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct standin_gpu, kobj));
}

static const struct kobj_type gpu_type = {
	.release = release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = info_groups,
};

int standin_gpu_add(struct standin_device *dev, struct kobject *parent, bool takes_vpods)
{
	char address[IFOE_TEXT_BYTES];
	int err;

	strscpy(address, dev->pci_address, sizeof(address));
	address[strlen(address) - 1] = '0';
	dev->pci_dir = kobject_create_and_add(address, parent);
	dev->gpu = dev->pci_dir ? kzalloc(sizeof(*dev->gpu), GFP_KERNEL) : NULL;
	if (!dev->gpu) {
		kobject_put(dev->pci_dir);
		return -ENOMEM;
	}
	dev->gpu->dev = dev;
	dev->gpu->state = unconfigured;
	err = kobject_init_and_add(&dev->gpu->kobj, &gpu_type, dev->pci_dir, "ualink");
	if (!err)
		err = sysfs_create_group(&dev->gpu->kobj,
					 takes_vpods ? &config_group : &tools_group);
	if (!err)
		err = sysfs_create_file(dev->pci_dir, &serial_number.attr);
	if (err)
		standin_gpu_remove(dev);
	return err;
}

void standin_gpu_remove(struct standin_device *dev)
{
	kobject_put(&dev->gpu->kobj);
	kobject_put(dev->pci_dir);
}

void standin_gpu_join_ppod(struct standin_gpu *gpu, u32 id)
{
	mutex_lock(&gpus_lock);
	gpu->id = id;
	gpu->state = id < STANDIN_IDS ? in_ppod : unconfigured;
	memset(&gpu->vpod, 0, sizeof(gpu->vpod));
	mutex_unlock(&gpus_lock);
}

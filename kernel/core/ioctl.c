// SPDX-License-Identifier: GPL-2.0-only
/* The rules that all ioctls share: sized structures, known flags, descriptors as results. */

#include <linux/file.h>
#include <linux/uaccess.h>

#include "ioctl.h"

static long ioctl_copy_and_call(const struct ualink_ioctl *ioctl, struct file *file,
				void __user *user)
{
	struct ualink_call call = { .object = file->private_data, .user = user };
	u32 size;
	int err;

	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	if (size < ioctl->min_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(&call.arg, ioctl->size, user, size);
	if (err)
		return err;
	if (call.arg.header.flags & ~ioctl->flags)
		return -EOPNOTSUPP;

	call.size = min(size, ioctl->size);
	return ioctl->run(&call);
}

long ualink_ioctl(const struct ualink_ioctl *table, size_t count, struct file *file,
		  unsigned int cmd, unsigned long arg)
{
	size_t i;

	for (i = 0; i < count; i++)
		if (table[i].cmd == cmd)
			return ioctl_copy_and_call(&table[i], file, (void __user *)arg);
	return -ENOTTY;
}

int ualink_call_reply(struct ualink_call *call)
{
	return copy_to_user(call->user, &call->arg, call->size) ? -EFAULT : 0;
}

/*
 * Replies with a new descriptor for @file in *@fd, a field of the argument. The
 * descriptor appears only once nothing can fail; on failure @file is released.
 */
int ualink_call_reply_file(struct ualink_call *call, struct file *file, s32 *fd)
{
	int err;

	*fd = get_unused_fd_flags(O_CLOEXEC);
	if (*fd < 0) {
		fput(file);
		return *fd;
	}
	err = ualink_call_reply(call);
	if (err) {
		put_unused_fd(*fd);
		fput(file);
		return err;
	}
	fd_install(*fd, file);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * The imports that a queue holds, so that they take no descriptors. The array has a
 * reference to each one's file. Programs know index n by the number -2 - n, which no
 * descriptor has, and which is not the -1 of a failed call.
 */

#include <linux/file.h>

#include "attach.h"
#include "import.h"
#include "ioctl.h"
#include "request.h"

#define FIRST_NUMBER (-2)

static unsigned long attachment_index(s32 number)
{
	return (long)FIRST_NUMBER - number;
}

/* Like fget(), for a descriptor or an attachment. */
static struct file *attachment_get(struct xarray *attachments, s32 number)
{
	struct file *file;

	if (number > FIRST_NUMBER)
		return fget(number);
	xa_lock(attachments);
	file = xa_load(attachments, attachment_index(number));
	if (file)
		get_file(file);
	xa_unlock(attachments);
	return file;
}

/* If @number is an attachment's, puts that where the decoder will find it. */
void ualink_attachments_resolve(struct xarray *attachments, s32 number,
				struct ualink_fd_cache *cache)
{
	if (number > FIRST_NUMBER || (cache->file && cache->fd == number))
		return;
	if (cache->file)
		fput(cache->file);
	cache->fd = number;
	cache->file = attachment_get(attachments, number);
}

static struct file *attachment_open(struct xarray *attachments, struct ualink_accel *accel,
				    const struct ualink_attach *arg)
{
	struct file *named = attachment_get(attachments, arg->import_fd), *file;
	struct ualink_import *import;

	if (!named)
		return ERR_PTR(-EBADF);
	import = ualink_import_from_file(named);
	if (!import || import->accel != accel)
		file = ERR_PTR(-EBADF);
	else if (arg->flags & UALINK_ATTACH_HANDLE)
		file = ualink_import_open_sibling(import, &arg->handle);
	else
		file = get_file(named);
	fput(named);
	return file;
}

int ualink_attach(struct xarray *attachments, struct ualink_accel *accel, struct ualink_call *call)
{
	struct ualink_attach *arg = &call->arg.attach;
	struct file *file;
	u32 index;
	int err;

	if (!(arg->flags & UALINK_ATTACH_HANDLE) && (arg->handle.lo || arg->handle.hi))
		return -EINVAL;
	file = attachment_open(attachments, accel, arg);
	if (IS_ERR(file))
		return PTR_ERR(file);

	err = xa_alloc(attachments, &index, file, XA_LIMIT(0, UALINK_MAX_IMPORTS - 1),
		       GFP_KERNEL_ACCOUNT);
	if (err) {
		fput(file);
		return err == -EBUSY ? -EDQUOT : err;
	}
	arg->number = FIRST_NUMBER - index;
	err = ualink_call_reply(call);
	if (err)
		ualink_detach(attachments, arg->number);
	return err;
}

int ualink_detach(struct xarray *attachments, s32 number)
{
	struct file *file = xa_erase(attachments, attachment_index(number));

	if (!file)
		return -EBADF;
	fput(file);
	return 0;
}

void ualink_attachments_destroy(struct xarray *attachments)
{
	unsigned long index;
	struct file *file;

	xa_for_each(attachments, index, file)
		fput(file);
	xa_destroy(attachments);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Imports: connecting to a window on this host or another, and mapping it. */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/poll.h>
#include <linux/pseudo_fs.h>
#include <linux/slab.h>

#include "accel.h"
#include "account.h"
#include "import.h"
#include "ioctl.h"
#include "window.h"

#define UALINK_FS_MAGIC 0x55414c4b

/*
 * Anonymous files share one inode, so unmapping one import would unmap them all.
 * This file system exists to give each mappable import an inode of its own.
 */
static int import_fs_init(struct fs_context *fc)
{
	return init_pseudo(fc, UALINK_FS_MAGIC) ? 0 : -ENOMEM;
}

static struct file_system_type import_fs = {
	.name = "ualink",
	.owner = THIS_MODULE,
	.init_fs_context = import_fs_init,
	.kill_sb = kill_anon_super,
};

static struct vfsmount *import_mount;
static int import_mount_users;

static int import_alloc_inode(struct ualink_import *import)
{
	struct inode *inode;
	int err;

	err = simple_pin_fs(&import_fs, &import_mount, &import_mount_users);
	if (err)
		return err;
	inode = alloc_anon_inode(import_mount->mnt_sb);
	if (IS_ERR(inode)) {
		simple_release_fs(&import_mount, &import_mount_users);
		return PTR_ERR(inode);
	}

	down_write(&import->lock);
	import->inode = inode;
	up_write(&import->lock);
	return 0;
}

static void import_free(struct ualink_import *import)
{
	struct ualink_accel *accel = import->accel;

	ualink_watch_stop(import);
	ualink_import_invalidate(import, UALINK_STATUS_BAD_IMPORT);
	mutex_lock(&accel->lock);
	list_del(&import->node);
	mutex_unlock(&accel->lock);
	if (import->window)
		ualink_local_detach(import);

	if (import->inode) {
		iput(import->inode);
		simple_release_fs(&import_mount, &import_mount_users);
	}
	if (import->scratch)
		__free_page(import->scratch);
	ualink_account_uncharge(import->account, UALINK_RES_IMPORT);
	ualink_accel_put(accel);
	kfree(import);
}

static int import_release(struct inode *inode, struct file *file)
{
	import_free(file->private_data);
	return 0;
}

static vm_fault_t import_fault(struct vm_fault *vmf)
{
	struct ualink_import *import = vmf->vma->vm_file->private_data;
	vm_fault_t result = VM_FAULT_SIGBUS;
	struct page *page;

	down_read(&import->lock);
	page = import->status == UALINK_STATUS_OK ? import->window->memory->pages[vmf->pgoff] :
						    import->scratch;
	if (page)
		result = vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(page));
	up_read(&import->lock);
	return result;
}

static const struct vm_operations_struct import_vm_ops = {
	.fault = import_fault,
};

static int import_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ualink_import *import = file->private_data;
	int err;

	if (!import->mappable)
		return -EOPNOTSUPP;
	if (READ_ONCE(import->status) != UALINK_STATUS_OK)
		return -EKEYREVOKED;
	err = ualink_check_mapping(vma, import->remote.length);
	if (err)
		return err;

	if (!(import->remote.rights & UALINK_RIGHT_READ))
		return -EACCES;
	if (!(import->remote.rights & UALINK_RIGHT_WRITE)) {
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		vm_flags_clear(vma, VM_MAYWRITE);
	}

	/* With VM_PFNMAP nobody can pin these pages, and so keep them past a revocation. */
	vm_flags_set(vma, VM_PFNMAP | VM_IO | VM_DONTDUMP);
	vma->vm_ops = &import_vm_ops;
	return 0;
}

static __poll_t import_poll(struct file *file, struct poll_table_struct *wait)
{
	struct ualink_import *import = file->private_data;

	poll_wait(file, &import->pollers, wait);
	if (READ_ONCE(import->status) != UALINK_STATUS_OK)
		return EPOLLHUP;
	if (!import->window && ualink_watch_start(import))
		return EPOLLERR;
	return READ_ONCE(import->silent) ? EPOLLERR : 0;
}

static int import_ioctl_wake(struct ualink_call *call)
{
	struct ualink_import *import = call->object;

	if (!import->window)
		return -EOPNOTSUPP;
	if (READ_ONCE(import->status) != UALINK_STATUS_OK)
		return -EKEYREVOKED;
	if (!(import->remote.rights & (UALINK_RIGHT_WRITE | UALINK_RIGHT_ATOMIC)))
		return -EACCES;
	ualink_window_wake(import->window);
	return 0;
}

static const struct ualink_ioctl import_ioctls[] = {
	UALINK_IOCTL(UALINK_IOC_WAKE, ualink_wake, flags, 0, import_ioctl_wake),
};

static long import_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ualink_ioctl(import_ioctls, ARRAY_SIZE(import_ioctls), file, cmd, arg);
}

static const struct file_operations import_fops = {
	.owner = THIS_MODULE,
	.release = import_release,
	.mmap = import_mmap,
	.poll = import_poll,
	.unlocked_ioctl = import_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/**
 * ualink_import_from_file() - get the import behind a file
 * @file: any file
 *
 * Return: The import, or NULL if @file is not one.
 */
struct ualink_import *ualink_import_from_file(struct file *file)
{
	return file->f_op == &import_fops ? file->private_data : NULL;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_import_from_file);

/* Runs before the exporter is asked, so that a change of vPod meanwhile invalidates the import. */
static int import_add_to_accel(struct ualink_import *import)
{
	struct ualink_accel *accel = import->accel;
	int err = 0;

	mutex_lock(&accel->lock);
	if (accel->dead) {
		err = -ENODEV;
	} else if (!accel->config->vpod) {
		err = -ENETDOWN;
	} else if (!test_bit(ualink_handle_id(&import->remote.handle), accel->config->members)) {
		err = -EHOSTUNREACH;
	} else {
		import->vpod = accel->config->vpod;
		import->importer_id = accel->config->id;
		list_add(&import->node, &accel->imports);
	}
	mutex_unlock(&accel->lock);
	return err;
}

static int import_connect(struct ualink_import *import, const struct ualink_import *sibling,
			  u64 timeout_ns)
{
	struct ualink_accel *accel = import->accel, *exporter;
	int err;

	err = import_add_to_accel(import);
	if (err)
		return err;
	/* Checked after the line above, so that no change of vPod falls between the two. */
	if (sibling && READ_ONCE(sibling->status) != UALINK_STATUS_OK)
		return -EKEYREVOKED;
	if (sibling && !sibling->window) {
		import->remote.context = sibling->remote.context;
		import->remote.length = UALINK_MAX_LENGTH;
		import->remote.rights = UALINK_RIGHTS_ALL;
		import->unchecked = true;
		return 0;
	}
	if (!ualink_accel_enter(accel))
		return -ENODEV;

	exporter = ualink_accel_find_member(accel->net, import->vpod,
					    ualink_handle_id(&import->remote.handle));
	if (exporter) {
		err = ualink_local_attach(import, exporter);
		ualink_accel_put(exporter);
	} else {
		u64 limit = (u64)accel->ops->timeout_ms() * NSEC_PER_MSEC;

		err = accel->ops->import(accel->priv, &import->remote,
					 min_not_zero(timeout_ns, limit));
	}
	ualink_accel_leave(accel);

	if (!err && import->mappable)
		err = import_alloc_inode(import);
	return err;
}

static struct ualink_import *import_alloc(struct ualink_accel *accel,
					  const struct ualink_handle *handle)
{
	struct ualink_account *account = ualink_account_charge(UALINK_RES_IMPORT);
	struct ualink_import *import;

	if (IS_ERR(account))
		return ERR_CAST(account);
	import = kzalloc(sizeof(*import), GFP_KERNEL_ACCOUNT);
	if (!import) {
		ualink_account_uncharge(account, UALINK_RES_IMPORT);
		return ERR_PTR(-ENOMEM);
	}

	import->account = account;
	import->accel = ualink_accel_get(accel);
	import->remote.handle = *handle;
	INIT_LIST_HEAD(&import->node);
	init_rwsem(&import->lock);
	init_waitqueue_head(&import->pollers);
	atomic_inc(&accel->nr_imports);
	return import;
}

static struct file *import_open(struct ualink_accel *accel, const struct ualink_handle *handle,
				const struct ualink_import *sibling, u64 timeout_ns)
{
	struct ualink_import *import = import_alloc(accel, handle);
	struct file *file;
	int err;

	if (IS_ERR(import))
		return ERR_CAST(import);

	err = import_connect(import, sibling, timeout_ns);
	file = err ? ERR_PTR(err) :
		     anon_inode_getfile("[ualink-import]", &import_fops, import, O_RDWR);
	if (IS_ERR(file))
		import_free(import);
	else if (import->inode)
		file->f_mapping = import->inode->i_mapping;
	return file;
}

/**
 * ualink_import_open() - import a window from this host or another
 * @accel: the importer
 * @handle: the window's handle
 * @timeout_ns: how long to wait for the exporter; 0 for the provider's limit
 *
 * Context: Process context; may sleep.
 * Return: The import's file, or an ERR_PTR().
 */
struct file *ualink_import_open(struct ualink_accel *accel, const struct ualink_handle *handle,
				u64 timeout_ns)
{
	return import_open(accel, handle, NULL, timeout_ns);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_import_open);

/* Imports another window of @sibling's exporter, without asking another host. */
struct file *ualink_import_open_sibling(const struct ualink_import *sibling,
					const struct ualink_handle *handle)
{
	if (ualink_handle_id(handle) != ualink_handle_id(&sibling->remote.handle))
		return ERR_PTR(-EINVAL);
	return import_open(sibling->accel, handle, sibling, 0);
}

int ualink_import_ioctl_create(struct ualink_call *call)
{
	struct ualink_import_window *arg = &call->arg.import;
	struct ualink_import *import;
	struct file *file;

	if (arg->reserved)
		return -EOPNOTSUPP;
	file = ualink_import_open(call->object, &arg->handle, arg->timeout_ns);
	if (IS_ERR(file))
		return PTR_ERR(file);

	import = file->private_data;
	if (import->mappable && (arg->flags & UALINK_MAPPING_NO_SIGBUS)) {
		import->scratch = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!import->scratch) {
			fput(file);
			return -ENOMEM;
		}
	}
	arg->length = import->remote.length;
	arg->rights = import->remote.rights;
	arg->properties = (import->mappable ? UALINK_IMPORT_MAPPABLE : 0) |
			  (import->window ? UALINK_IMPORT_LOCAL : 0);
	return ualink_call_reply_file(call, file, &arg->fd);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* An import: one accelerator's access to a window. */
#ifndef _UALINK_IMPORT_H
#define _UALINK_IMPORT_H

#include <linux/rwsem.h>
#include <linux/ualink_provider.h>
#include <linux/wait.h>

struct ualink_call;
struct ualink_watch;

/* It lives as long as its file, to which each operation holds a reference. */
struct ualink_import {
	struct ualink_remote remote;
	struct ualink_accel *accel;
	struct ualink_account *account;
	struct list_head node;		/* guarded by accel->lock */
	u32 vpod;
	u16 importer_id;
	bool unchecked;			/* only the exporter knows its length and rights */

	struct rw_semaphore lock;	/* read-held by faults and local operations */
	u8 status;			/* why access has ended, or UALINK_STATUS_OK */
	struct inode *inode;		/* if mappable: private, to unmap only this import */
	struct page *scratch;		/* with UALINK_MAPPING_NO_SIGBUS */

	wait_queue_head_t pollers;
	struct ualink_watch *watch;	/* once polled, if the exporter is on another host */
	bool silent;			/* the watch's last probe timed out */

	struct ualink_window *window;	/* if the exporter is on this host */
	bool mappable;
	struct list_head window_node;	/* guarded by the exporter's accel->lock */
};

static inline struct ualink_import *ualink_import_of(const struct ualink_op *op)
{
	return container_of(op->remote, struct ualink_import, remote);
}

/* import.c */
struct file *ualink_import_open(struct ualink_accel *accel, const struct ualink_handle *handle,
				u64 timeout_ns);
struct file *ualink_import_open_sibling(const struct ualink_import *sibling,
					const struct ualink_handle *handle);
int ualink_import_ioctl_create(struct ualink_call *call);
struct ualink_import *ualink_import_from_file(struct file *file);

/* invalidate.c */
void ualink_import_invalidate(struct ualink_import *import, u8 why);
void ualink_imports_invalidate(struct ualink_accel *accel, const struct ualink_config *next);

/* local.c */
int ualink_local_attach(struct ualink_import *import, struct ualink_accel *exporter);
void ualink_local_detach(struct ualink_import *import);
void ualink_local_run(struct ualink_op *op);

/* watch.c */
int ualink_watch_start(struct ualink_import *import);
void ualink_watch_stop(struct ualink_import *import);

#endif /* _UALINK_IMPORT_H */

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing that another host's window is gone. An exporter keeps nothing for an import,
 * and a dead host could not tell anyway, so the importer asks: it loads one byte.
 *
 * Until a watch ends, either its work is due or its probe is with the provider. That
 * turn holds one reference, and the import holds the other, so closing an import never
 * waits for a host that does not answer.
 */

#include <linux/kref.h>
#include <linux/slab.h>

#include "accel.h"
#include "import.h"
#include "memory.h"

struct ualink_watch {
	struct kref kref;
	struct mutex lock;		/* guards @import */
	struct ualink_import *import;	/* NULL once it is closed */
	struct delayed_work work;

	struct ualink_op_owner owner;
	struct ualink_remote remote;
	struct ualink_op probe;
	bool probed;			/* @probe has a status to look at */
	u8 byte;
};

static void watch_free(struct kref *kref)
{
	kfree(container_of(kref, struct ualink_watch, kref));
}

static void watch_complete(struct ualink_op_owner *owner, struct list_head *ops)
{
	struct ualink_watch *watch = container_of(owner, struct ualink_watch, owner);

	INIT_LIST_HEAD(ops);
	queue_delayed_work(ualink_wq, &watch->work, 0);
}

/* This and the next return whether the watch goes on. */
static bool watch_send_probe(struct ualink_watch *watch)
{
	struct ualink_accel *accel = watch->import->accel;
	LIST_HEAD(ops);

	if (!ualink_accel_enter(accel))
		return false;
	watch->probe = (struct ualink_op) {
		.owner = &watch->owner,
		.remote = &watch->remote,
		.opcode = UALINK_OP_LOAD,
		.length = sizeof(watch->byte),
		.buffer = &watch->byte,
	};
	watch->probed = true;
	list_add(&watch->probe.node, &ops);
	accel->ops->submit(accel->priv, &ops);
	ualink_accel_leave(accel);
	return true;
}

static bool watch_take_answer(struct ualink_watch *watch)
{
	struct ualink_import *import = watch->import;
	u8 status = watch->probe.status;

	if (status == UALINK_STATUS_REVOKED || status == UALINK_STATUS_PEER_RESET) {
		ualink_import_invalidate(import, status);
		return false;
	}
	WRITE_ONCE(import->silent, status == UALINK_STATUS_TIMED_OUT);
	if (import->silent)
		wake_up_all(&import->pollers);
	watch->probed = false;
	queue_delayed_work(ualink_wq, &watch->work, msecs_to_jiffies(UALINK_WATCH_MS));
	return true;
}

static void watch_work(struct work_struct *work)
{
	struct ualink_watch *watch = container_of(work, struct ualink_watch, work.work);
	bool goes_on = false;

	mutex_lock(&watch->lock);
	if (watch->import && READ_ONCE(watch->import->status) == UALINK_STATUS_OK)
		goes_on = watch->probed ? watch_take_answer(watch) : watch_send_probe(watch);
	mutex_unlock(&watch->lock);
	if (!goes_on)
		kref_put(&watch->kref, watch_free);
}

/* Does nothing if the import is watched already. */
int ualink_watch_start(struct ualink_import *import)
{
	struct ualink_watch *watch;

	if (READ_ONCE(import->watch))
		return 0;
	watch = kzalloc(sizeof(*watch), GFP_KERNEL_ACCOUNT);
	if (!watch)
		return -ENOMEM;
	kref_init(&watch->kref);
	mutex_init(&watch->lock);
	INIT_DELAYED_WORK(&watch->work, watch_work);
	watch->import = import;
	watch->remote = import->remote;
	watch->owner.complete = watch_complete;

	if (cmpxchg(&import->watch, NULL, watch)) {
		kfree(watch);
		return 0;
	}
	kref_get(&watch->kref);
	queue_delayed_work(ualink_wq, &watch->work, msecs_to_jiffies(UALINK_WATCH_MS));
	return 0;
}

void ualink_watch_stop(struct ualink_import *import)
{
	struct ualink_watch *watch = import->watch;

	if (!watch)
		return;
	mutex_lock(&watch->lock);
	watch->import = NULL;
	mutex_unlock(&watch->lock);
	WRITE_ONCE(watch->owner.closed, true);
	if (cancel_delayed_work(&watch->work))
		kref_put(&watch->kref, watch_free);
	/* A run that has passed the turn on may still be leaving the lock. */
	flush_work(&watch->work.work);
	kref_put(&watch->kref, watch_free);
}

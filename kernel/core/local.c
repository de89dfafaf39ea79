// SPDX-License-Identifier: GPL-2.0-only
/* Access between accelerators of one host, which needs no provider. */

#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "accel.h"
#include "import.h"
#include "window.h"

/* A revocation waits for at most this much copying. */
#define LOCAL_CHUNK SZ_64K

static int local_refuse(struct ualink_accel *exporter, enum ualink_counter reason, int err)
{
	atomic64_inc(&exporter->local_counters[reason]);
	return err;
}

/* Makes the same checks that the exporter would make on a frame from another host. */
static int local_attach_locked(struct ualink_import *import, struct ualink_accel *exporter)
{
	struct ualink_window *window;

	if (exporter->config->vpod != import->vpod)
		return local_refuse(exporter, UALINK_CNT_RX_WRONG_VPOD, -EHOSTUNREACH);
	if (!test_bit(import->importer_id, exporter->config->members))
		return local_refuse(exporter, UALINK_CNT_RX_NOT_MEMBER, -EHOSTUNREACH);
	window = ualink_window_enter(exporter, import->vpod, &import->remote.handle);
	if (!window)
		return local_refuse(exporter, UALINK_CNT_RX_BAD_HANDLE, -ENOENT);

	ualink_window_describe(window, &import->remote);
	import->mappable = !window->memory->pinned_by;
	import->window = window;
	kref_get(&window->kref);
	list_add(&import->window_node, &window->local_imports);
	ualink_window_leave(window, false);
	return 0;
}

int ualink_local_attach(struct ualink_import *import, struct ualink_accel *exporter)
{
	int err;

	mutex_lock(&exporter->lock);
	err = local_attach_locked(import, exporter);
	mutex_unlock(&exporter->lock);
	return err;
}

void ualink_local_detach(struct ualink_import *import)
{
	struct ualink_window *window = import->window;

	mutex_lock(&window->accel->lock);
	list_del(&import->window_node);
	mutex_unlock(&window->accel->lock);
	ualink_window_put(window);
}

static u8 local_run_chunk(struct ualink_window *window, struct ualink_op *op, size_t length)
{
	u64 offset = op->offset + op->issued;
	u8 status;

	if (op->opcode == UALINK_OP_LOAD)
		return ualink_window_read(window, offset, op->buffer + op->issued, length);

	if (op->opcode == UALINK_OP_STORE)
		status = ualink_window_write(window, offset, op->buffer + op->issued, length);
	else
		status = ualink_window_atomic(window, offset, length, op->atomic_op, &op->atomic,
					      &op->value);
	ualink_window_changed(window);
	return status;
}

/**
 * ualink_local_run() - run an operation on a window of this host, to its end
 * @op: the operation; its status is set on return
 *
 * Context: Process context; may sleep.
 */
void ualink_local_run(struct ualink_op *op)
{
	struct ualink_import *import = ualink_import_of(op);

	for (;;) {
		size_t length = min_t(u64, op->length - op->issued,
				      LOCAL_CHUNK - (op->offset + op->issued) % LOCAL_CHUNK);

		down_read(&import->lock);
		op->status = import->status ?: local_run_chunk(import->window, op, length);
		up_read(&import->lock);
		if (op->status != UALINK_STATUS_OK)
			return;

		op->touched = true;
		op->issued += length;
		if (op->issued == op->length)
			return;
		if (fatal_signal_pending(current) || ualink_op_orphaned(op)) {
			op->status = UALINK_STATUS_CANCELED;
			return;
		}
		cond_resched();
	}
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_local_run);

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Failing all of a lane's operations, of which programs can queue millions.
 *
 * A turn runs with bottom halves off, so it fails only those that were sent, and as
 * many others as its budget allows. The rest are spliced onto the endpoint's backlog
 * for a worker. Only the first operation of each spliced list has its status set; the
 * worker copies that to those that follow.
 */

#include <linux/sched.h>

#include "backlog.h"

#define OPS_PER_COMPLETION 256

/* Fails and takes all of @ops, which are in the order submitted. */
void ueth_backlog_fail(struct ueth_turn *turn, struct list_head *ops, u8 status)
{
	struct ualink_op *op;
	LIST_HEAD(first);

	list_for_each_entry(op, ops, node) {
		op->status = op->status ?: status;
		op->touched |= op->pending > 0;
		if (turn->skip_budget)
			turn->skip_budget--;
		else if (!op->issued)
			break;
	}
	list_cut_before(&first, ops, &op->node);
	list_splice_tail(&first, &turn->finished);
	list_splice_tail_init(ops, &turn->backlog);
}

void ueth_backlog_defer(struct ueth_endpoint *endpoint, struct list_head *ops)
{
	spin_lock(&endpoint->lock);
	list_splice_tail_init(ops, &endpoint->backlog);
	spin_unlock(&endpoint->lock);
	queue_work(system_dfl_wq, &endpoint->backlog_work);
}

static void backlog_work(struct work_struct *work)
{
	struct ueth_endpoint *endpoint = container_of(work, struct ueth_endpoint, backlog_work);
	u8 status = UALINK_STATUS_OK;
	struct ualink_op *op, *next;
	unsigned int count = 0;
	LIST_HEAD(batch);
	LIST_HEAD(ops);

	spin_lock_bh(&endpoint->lock);
	list_splice_init(&endpoint->backlog, &ops);
	spin_unlock_bh(&endpoint->lock);

	list_for_each_entry_safe(op, next, &ops, node) {
		status = op->status ?: status;
		op->status = status;
		list_move_tail(&op->node, &batch);
		if (++count % OPS_PER_COMPLETION == 0) {
			ualink_complete(&batch);
			cond_resched();
		}
	}
	ualink_complete(&batch);
}

void ueth_backlog_init(struct ueth_endpoint *endpoint)
{
	INIT_LIST_HEAD(&endpoint->backlog);
	INIT_WORK(&endpoint->backlog_work, backlog_work);
}

void ueth_backlog_flush(struct ueth_endpoint *endpoint)
{
	flush_work(&endpoint->backlog_work);
}

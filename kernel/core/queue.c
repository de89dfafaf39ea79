// SPDX-License-Identifier: GPL-2.0-only
/*
 * Queues: the submission and completion rings that a program shares with the driver,
 * and fences.
 *
 * A request is "queued" once it is copied out of the submission ring, and "running"
 * once no fence is ahead of it. Every entry ends in one completion, so
 * sq_head - cq_head bounds both the requests in use and the unread completions.
 *
 * A failure must not slip through a fence. So each request records how many
 * completions the program had read when it submitted the request (cq_consumed). If
 * that is before failed_at, a fence is canceled; if before canceled_at, any request is.
 *
 * A worker starts the requests behind a fence. But no cgroup pays for a worker's time,
 * so while copies within this host are queued, their submitter stays and does its job.
 */

#include <linux/anon_inodes.h>
#include <linux/eventfd.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "accel.h"
#include "account.h"
#include "attach.h"
#include "import.h"
#include "ioctl.h"
#include "memory.h"
#include "queue.h"
#include "request.h"
#include "trace.h"

struct ualink_queue {
	struct ualink_op_owner owner;
	struct ualink_accel *accel;
	struct ualink_account *account;
	struct list_head node;		/* guarded by accel->lock */
	refcount_t refs;		/* the file, and one while any request runs */

	struct ualink_memory *memory;
	struct ualink_rings *rings;
	struct ualink_sqe *sqes;
	struct ualink_cqe *cqes;
	struct ualink_memory *request_memory;
	struct ualink_request *requests;
	u32 entries;
	struct xarray attachments;

	struct mutex submit_lock;	/* guards this group */
	struct list_head free_requests;
	struct list_head queued;
	u64 canceled_at;		/* cq_tail after the last fence that failed */
	u32 sq_head;
	u32 queued_copies;

	spinlock_t lock;		/* guards this group */
	struct list_head finished;	/* requests on their way back to @free_requests */
	u64 cq_tail;
	u64 failed_at;			/* cq_tail after the last failure */
	u32 running;
	bool fence_waiting;		/* a fence waits for @running to reach zero */

	wait_queue_head_t waiters;
	struct eventfd_ctx *eventfd;
	struct work_struct fence_work;
	struct work_struct free_work;
};

static struct ualink_request *request_of(struct ualink_op *op)
{
	return container_of(op, struct ualink_request, op);
}

static void queue_free(struct ualink_queue *queue)
{
	if (queue->eventfd)
		eventfd_ctx_put(queue->eventfd);
	if (queue->memory)
		ualink_memory_put(queue->memory);
	if (queue->request_memory)
		ualink_memory_put(queue->request_memory);
	if (queue->account)
		ualink_account_uncharge(queue->account, UALINK_RES_QUEUE);
	ida_free(&queue->accel->queue_indices, queue->owner.index);
	ualink_accel_put(queue->accel);
	kfree(queue);
}

static void queue_free_work(struct work_struct *work)
{
	queue_free(container_of(work, struct ualink_queue, free_work));
}

static void queue_signal(struct ualink_queue *queue)
{
	if (wq_has_sleeper(&queue->waiters))
		wake_up_poll(&queue->waiters, EPOLLIN | EPOLLRDNORM);
	if (queue->eventfd)
		eventfd_signal(queue->eventfd);
}

static void queue_complete(struct ualink_op_owner *owner, struct list_head *ops)
{
	struct ualink_queue *queue = container_of(owner, struct ualink_queue, owner);
	struct ualink_op *op;
	bool idle;
	u64 tail;

	/* After the unlock, others may drop their references. Keep one for the wake-up. */
	refcount_inc(&queue->refs);

	spin_lock_bh(&queue->lock);
	tail = queue->cq_tail;
	list_for_each_entry(op, ops, node) {
		struct ualink_request *request = request_of(op);

		trace_ualink_complete(queue->accel->index, request->user_data, op);
		ualink_request_encode(request, &queue->cqes[tail++ & (queue->entries - 1)]);
		ualink_request_release(request);
		if (op->status != UALINK_STATUS_OK)
			queue->failed_at = tail;
		queue->running--;
	}
	list_splice_init(ops, &queue->finished);
	queue->cq_tail = tail;
	/* Pairs with the program's acquire: the entries, and loaded bytes, come first. */
	smp_store_release(&queue->rings->cq_tail, (u32)tail);

	idle = !queue->running;
	if (idle && queue->fence_waiting) {
		queue->fence_waiting = false;
		queue_work(ualink_wq, &queue->fence_work);
	}
	spin_unlock_bh(&queue->lock);

	queue_signal(queue);
	if (refcount_sub_and_test(1 + idle, &queue->refs))
		queue_work(ualink_wq, &queue->free_work);
}

/**
 * ualink_complete() - hand finished operations back to their queues
 * @ops: operations of any queues, with their status set; the list is emptied
 *
 * Context: Process or softirq context.
 */
void ualink_complete(struct list_head *ops)
{
	while (!list_empty(ops)) {
		struct ualink_op *first = list_first_entry(ops, struct ualink_op, node);
		struct ualink_op_owner *owner = first->owner;
		struct ualink_op *op = first;
		LIST_HEAD(batch);

		list_for_each_entry_continue(op, ops, node)
			if (op->owner != owner)
				break;
		list_cut_before(&batch, ops, &op->node);
		owner->complete(owner, &batch);
	}
}
EXPORT_SYMBOL_GPL(ualink_complete);

static void queue_add_running(struct ualink_queue *queue, u32 count)
{
	spin_lock_bh(&queue->lock);
	if (!queue->running)
		refcount_inc(&queue->refs);
	queue->running += count;
	spin_unlock_bh(&queue->lock);
}

/* Returns true if the provider must run the operation, and false if it ran or failed here. */
static bool queue_route(struct ualink_queue *queue, struct ualink_op *op, bool accel_alive,
			const struct ualink_op *previous)
{
	struct ualink_import *import;

	if (op->signal && previous->status != UALINK_STATUS_OK)
		op->status = op->status ?: UALINK_STATUS_CANCELED;
	if (request_of(op)->cq_consumed < queue->canceled_at)
		op->status = UALINK_STATUS_CANCELED;
	if (op->status != UALINK_STATUS_OK)
		return false;

	import = ualink_import_of(op);
	op->status = accel_alive ? READ_ONCE(import->status) : UALINK_STATUS_NO_DEVICE;
	if (op->status != UALINK_STATUS_OK || !op->length)
		return false;
	if (!import->window)
		return true;
	ualink_local_run(op);
	return false;
}

/* Whether the CPU that starts the request copies as many bytes as the program likes. */
static bool request_copies(const struct ualink_request *request)
{
	return request->op.status == UALINK_STATUS_OK && request->memory &&
	       ualink_import_of(&request->op)->window;
}

/* Starts the queued requests up to the first fence. */
static void queue_start_until_fence(struct ualink_queue *queue)
{
	struct ualink_accel *accel = queue->accel;
	bool accel_alive = ualink_accel_enter(accel);
	struct ualink_op *op, *next, *previous = NULL;
	LIST_HEAD(remote);
	LIST_HEAD(ended);
	u32 count = 0;

	list_for_each_entry_safe(op, next, &queue->queued, node) {
		if (op->opcode == UALINK_OP_FENCE)
			break;
		queue->queued_copies -= request_copies(request_of(op));
		list_move_tail(&op->node,
			       queue_route(queue, op, accel_alive, previous) ? &remote : &ended);
		previous = op;
		count++;
		cond_resched();
	}

	queue_add_running(queue, count);
	if (!list_empty(&ended))
		queue_complete(&queue->owner, &ended);
	if (!list_empty(&remote))
		accel->ops->submit(accel->priv, &remote);
	if (accel_alive)
		ualink_accel_leave(accel);
}

/* Completes the fence, or returns false if requests still run; @fence_work then retries. */
static bool queue_pass_fence(struct ualink_queue *queue, struct ualink_op *fence)
{
	LIST_HEAD(ended);
	bool fence_waiting;

	spin_lock_bh(&queue->lock);
	fence_waiting = queue->running;
	queue->fence_waiting = fence_waiting;
	if (!fence_waiting) {
		if (fence->status == UALINK_STATUS_OK &&
		    request_of(fence)->cq_consumed < queue->failed_at)
			fence->status = UALINK_STATUS_CANCELED;
		if (fence->status != UALINK_STATUS_OK)
			queue->canceled_at = queue->cq_tail + 1;
	}
	spin_unlock_bh(&queue->lock);
	if (fence_waiting)
		return false;

	/* Same-host operations are plain loads and stores, so the fence must order them. */
	smp_mb();
	list_move(&fence->node, &ended);
	queue_add_running(queue, 1);
	queue_complete(&queue->owner, &ended);
	return true;
}

static void queue_dispatch(struct ualink_queue *queue)
{
	lockdep_assert_held(&queue->submit_lock);

	while (!list_empty(&queue->queued) && !READ_ONCE(queue->owner.closed)) {
		struct ualink_op *op = list_first_entry(&queue->queued, struct ualink_op, node);

		if (op->opcode != UALINK_OP_FENCE)
			queue_start_until_fence(queue);
		else if (!queue_pass_fence(queue, op))
			return;
	}
}

static void queue_fence_work(struct work_struct *work)
{
	struct ualink_queue *queue = container_of(work, struct ualink_queue, fence_work);

	mutex_lock(&queue->submit_lock);
	if (!queue->queued_copies)
		queue_dispatch(queue);
	mutex_unlock(&queue->submit_lock);
}

/* Dispatches until no copy is left behind a fence. Drops the lock while it waits. */
static void queue_dispatch_copies(struct ualink_queue *queue)
{
	struct ualink_op *op;
	bool killed;

	for (queue_dispatch(queue); queue->queued_copies; queue_dispatch(queue)) {
		mutex_unlock(&queue->submit_lock);
		killed = wait_event_killable(queue->waiters, !READ_ONCE(queue->running) ||
					     !READ_ONCE(queue->queued_copies));
		mutex_lock(&queue->submit_lock);
		if (!killed)
			continue;
		list_for_each_entry(op, &queue->queued, node)
			op->status = op->status ?: UALINK_STATUS_CANCELED;
		queue->queued_copies = 0;
	}
}

/* @store is the entry before, if this call took one. */
static u8 queue_link_signal(struct ualink_op *op, const struct ualink_op *store)
{
	if (op->opcode != UALINK_OP_ATOMIC || op->fetch || !store ||
	    store->opcode != UALINK_OP_STORE)
		return UALINK_STATUS_INVALID;
	if (store->status != UALINK_STATUS_OK)
		return UALINK_STATUS_CANCELED;
	if (store->remote != op->remote || ualink_import_of(op)->unchecked)
		return UALINK_STATUS_INVALID;
	/* An empty store never reaches the provider. */
	op->signal = store->length;
	return UALINK_STATUS_OK;
}

static struct ualink_op *queue_take_entry(struct ualink_queue *queue,
					  struct ualink_decoder *decoder, u64 cq_consumed,
					  const struct ualink_op *previous)
{
	const struct ualink_sqe *shared = &queue->sqes[queue->sq_head++ & (queue->entries - 1)];
	struct ualink_request *request;
	struct ualink_sqe sqe;
	struct ualink_op *op;
	bool signal;

	/* Copied once: the program can change the ring under us. */
	ualink_copy_out(&sqe, shared, sizeof(sqe));
	signal = sqe.flags & UALINK_SQE_SIGNAL;
	sqe.flags &= ~UALINK_SQE_SIGNAL;
	ualink_attachments_resolve(&queue->attachments, sqe.import_fd, &decoder->import);

	request = list_first_entry(&queue->free_requests, struct ualink_request, op.node);
	list_move_tail(&request->op.node, &queue->queued);
	request->cq_consumed = cq_consumed;
	ualink_request_decode(request, &sqe, decoder);

	op = &request->op;
	if (op->opcode == UALINK_OP_LOAD && request->memory && request->memory->read_only)
		op->status = UALINK_STATUS_BAD_BUFFER;
	if (signal && op->status == UALINK_STATUS_OK)
		op->status = queue_link_signal(op, previous);
	queue->queued_copies += request_copies(request);
	trace_ualink_submit(queue->accel->index, request->user_data, op);
	return op;
}

static int queue_take_entries(struct ualink_queue *queue)
{
	struct ualink_decoder decoder = { .accel = queue->accel };
	struct ualink_op *previous = NULL;
	u32 offered, unread, in_use, cq_head;
	u64 cq_tail;

	/* Pairs with the program's release: it has filled these entries... */
	offered = smp_load_acquire(&queue->rings->sq_tail) - queue->sq_head;
	/* ...and has finished reading those completions. */
	cq_head = smp_load_acquire(&queue->rings->cq_head);

	spin_lock_bh(&queue->lock);
	cq_tail = queue->cq_tail;
	list_splice_init(&queue->finished, &queue->free_requests);
	spin_unlock_bh(&queue->lock);

	unread = (u32)cq_tail - cq_head;
	in_use = queue->sq_head - cq_head;
	if (offered > queue->entries || unread > queue->entries || in_use > queue->entries)
		return -EINVAL;

	for (offered = min(offered, queue->entries - in_use); offered; offered--)
		previous = queue_take_entry(queue, &decoder, cq_tail - unread, previous);
	ualink_decoder_finish(&decoder);
	/* Pairs with the program's acquire: the slots are free only after the copies. */
	smp_store_release(&queue->rings->sq_head, queue->sq_head);
	return 0;
}

static bool queue_has_cqes(const struct ualink_queue *queue, u32 count)
{
	return READ_ONCE(queue->rings->cq_tail) - READ_ONCE(queue->rings->cq_head) >= count;
}

static int queue_ioctl_enter(struct ualink_call *call)
{
	const struct ualink_enter *enter = &call->arg.enter;
	struct ualink_queue *queue = call->object;
	long result;
	u32 copies;

	if (enter->reserved)
		return -EOPNOTSUPP;
	if (enter->min_complete > queue->entries)
		return -EINVAL;
	if (ualink_accel_dead(queue->accel))
		return -ENODEV;

	if (mutex_lock_killable(&queue->submit_lock))
		return -EINTR;
	copies = queue->queued_copies;
	result = queue_take_entries(queue);
	/* Only the thread that submitted a copy waits for its fence. */
	if (queue->queued_copies > copies)
		queue_dispatch_copies(queue);
	else
		queue_dispatch(queue);
	mutex_unlock(&queue->submit_lock);
	if (result || queue_has_cqes(queue, enter->min_complete))
		return result;

	result = wait_event_interruptible_hrtimeout(queue->waiters,
						    queue_has_cqes(queue, enter->min_complete) ||
						    ualink_accel_dead(queue->accel),
						    ualink_timeout(enter->timeout_ns));
	if (!result && !queue_has_cqes(queue, enter->min_complete) &&
	    ualink_accel_dead(queue->accel))
		return -ENODEV;
	return ualink_wait_error(result);
}

static int queue_ioctl_attach(struct ualink_call *call)
{
	struct ualink_queue *queue = call->object;

	return ualink_attach(&queue->attachments, queue->accel, call);
}

static int queue_ioctl_detach(struct ualink_call *call)
{
	struct ualink_queue *queue = call->object;

	if (call->arg.detach.reserved)
		return -EOPNOTSUPP;
	return ualink_detach(&queue->attachments, call->arg.detach.number);
}

/* Tells every waiter that the accelerator is dead. */
void ualink_queues_wake(struct ualink_accel *accel)
{
	struct ualink_queue *queue;

	lockdep_assert_held(&accel->lock);
	list_for_each_entry(queue, &accel->queues, node)
		wake_up_all(&queue->waiters);
}

static const struct ualink_ioctl queue_ioctls[] = {
	UALINK_IOCTL(UALINK_IOC_ENTER, ualink_enter, timeout_ns, 0, queue_ioctl_enter),
	UALINK_IOCTL(UALINK_IOC_ATTACH, ualink_attach, handle, UALINK_ATTACH_HANDLE,
		     queue_ioctl_attach),
	UALINK_IOCTL(UALINK_IOC_DETACH, ualink_detach, reserved, 0, queue_ioctl_detach),
};

static long queue_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ualink_ioctl(queue_ioctls, ARRAY_SIZE(queue_ioctls), file, cmd, arg);
}

static __poll_t queue_poll(struct file *file, struct poll_table_struct *wait)
{
	struct ualink_queue *queue = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &queue->waiters, wait);
	/* Pairs with wq_has_sleeper() in queue_signal(). */
	smp_mb();
	if (queue_has_cqes(queue, 1))
		events |= EPOLLIN | EPOLLRDNORM;
	if (ualink_accel_dead(queue->accel))
		events |= EPOLLHUP;
	return events;
}

static int queue_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ualink_queue *queue = file->private_data;

	return ualink_memory_mmap(queue->memory, vma);
}

static int queue_release(struct inode *inode, struct file *file)
{
	struct ualink_queue *queue = file->private_data;
	struct ualink_op *op;

	mutex_lock(&queue->accel->lock);
	list_del(&queue->node);
	mutex_unlock(&queue->accel->lock);

	/* Stop the fence work, and then keep completions from queueing it again. */
	WRITE_ONCE(queue->owner.closed, true);
	mutex_lock(&queue->submit_lock);
	spin_lock_bh(&queue->lock);
	queue->fence_waiting = false;
	spin_unlock_bh(&queue->lock);
	mutex_unlock(&queue->submit_lock);
	cancel_work_sync(&queue->fence_work);

	list_for_each_entry(op, &queue->queued, node)
		ualink_request_release(request_of(op));
	ualink_attachments_destroy(&queue->attachments);

	/* Waiting for running requests could take the whole timeout; orphan them instead. */
	if (refcount_read(&queue->refs) > 1)
		synchronize_rcu();
	if (refcount_dec_and_test(&queue->refs))
		queue_free(queue);
	return 0;
}

static const struct file_operations queue_fops = {
	.owner = THIS_MODULE,
	.release = queue_release,
	.mmap = queue_mmap,
	.poll = queue_poll,
	.unlocked_ioctl = queue_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct ualink_queue *queue_alloc(struct ualink_accel *accel, u32 entries)
{
	struct ualink_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	int index;

	if (!queue)
		return NULL;
	index = ida_alloc(&accel->queue_indices, GFP_KERNEL);
	if (index < 0) {
		kfree(queue);
		return NULL;
	}
	queue->owner.index = index;
	queue->owner.complete = queue_complete;
	queue->accel = ualink_accel_get(accel);
	queue->entries = entries;
	refcount_set(&queue->refs, 1);
	xa_init_flags(&queue->attachments, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	mutex_init(&queue->submit_lock);
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->free_requests);
	INIT_LIST_HEAD(&queue->queued);
	INIT_LIST_HEAD(&queue->finished);
	init_waitqueue_head(&queue->waiters);
	INIT_WORK(&queue->fence_work, queue_fence_work);
	INIT_WORK(&queue->free_work, queue_free_work);
	return queue;
}

static int queue_alloc_rings(struct ualink_queue *queue, struct ualink_create_queue *arg)
{
	struct ualink_memory *memory;
	u32 i;

	arg->sq_offset = sizeof(struct ualink_rings);
	arg->cq_offset = arg->sq_offset + queue->entries * sizeof(struct ualink_sqe);
	arg->mmap_length = PAGE_ALIGN(arg->cq_offset + queue->entries * sizeof(struct ualink_cqe));
	memory = ualink_memory_create(0, 0, arg->mmap_length);
	if (IS_ERR(memory))
		return PTR_ERR(memory);
	queue->memory = memory;
	queue->rings = memory->base;
	queue->sqes = memory->base + arg->sq_offset;
	queue->cqes = memory->base + arg->cq_offset;

	/* Larger than the rings, so these too count against the user's share of RAM. */
	memory = ualink_memory_create(0, 0, array_size(queue->entries, sizeof(*queue->requests)));
	if (IS_ERR(memory))
		return PTR_ERR(memory);
	queue->request_memory = memory;
	queue->requests = memory->base;
	for (i = 0; i < queue->entries; i++) {
		queue->requests[i].op.owner = &queue->owner;
		list_add_tail(&queue->requests[i].op.node, &queue->free_requests);
	}
	return 0;
}

static struct file *queue_open(struct ualink_queue *queue, struct ualink_create_queue *arg)
{
	struct ualink_account *account = ualink_account_charge(UALINK_RES_QUEUE);
	int err;

	if (IS_ERR(account))
		return ERR_CAST(account);
	queue->account = account;

	if (arg->flags & UALINK_QUEUE_EVENTFD) {
		struct eventfd_ctx *eventfd = eventfd_ctx_fdget(arg->eventfd);

		if (IS_ERR(eventfd))
			return ERR_PTR(-EBADF);
		queue->eventfd = eventfd;
	}

	err = queue_alloc_rings(queue, arg);
	if (err)
		return ERR_PTR(err);
	return anon_inode_getfile("[ualink-queue]", &queue_fops, queue, O_RDWR);
}

int ualink_queue_ioctl_create(struct ualink_call *call)
{
	struct ualink_create_queue *arg = &call->arg.queue;
	struct ualink_accel *accel = call->object;
	struct ualink_queue *queue;
	struct file *file;

	if (!is_power_of_2(arg->entries) || arg->entries > UALINK_MAX_ENTRIES ||
	    (arg->eventfd && !(arg->flags & UALINK_QUEUE_EVENTFD)))
		return -EINVAL;

	queue = queue_alloc(accel, arg->entries);
	if (!queue)
		return -ENOMEM;
	file = queue_open(queue, arg);
	if (IS_ERR(file)) {
		queue_free(queue);
		return PTR_ERR(file);
	}

	mutex_lock(&accel->lock);
	list_add(&queue->node, &accel->queues);
	mutex_unlock(&accel->lock);
	return ualink_call_reply_file(call, file, &arg->fd);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Windows: exporting memory, finding it by handle, sleeping on it and revoking it. */

#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/rhashtable.h>

#include "accel.h"
#include "account.h"
#include "import.h"
#include "ioctl.h"
#include "window.h"

const struct rhashtable_params ualink_handle_params = {
	.head_offset = offsetof(struct ualink_window, hash_node),
	.key_offset = offsetof(struct ualink_window, handle),
	.key_len = sizeof(struct ualink_handle),
	.automatic_shrinking = true,
};

/**
 * ualink_window_enter() - look up a window, and hold off its revocation
 * @accel: the exporter
 * @vpod: the vPod that the request came from
 * @handle: the window's handle
 *
 * Revoking waits for ualink_window_leave(), so call that soon.
 *
 * Context: Process or softirq context.
 * Return: The window, or NULL unless @handle names a live window that was exported in
 * @vpod.
 */
struct ualink_window *ualink_window_enter(struct ualink_accel *accel, u32 vpod,
					  const struct ualink_handle *handle)
{
	struct ualink_window *window;

	rcu_read_lock();
	window = rhashtable_lookup(&accel->handles, handle, ualink_handle_params);
	if (window && (window->vpod != vpod || !refcount_inc_not_zero(&window->users)))
		window = NULL;
	rcu_read_unlock();
	return window;
}
EXPORT_SYMBOL_GPL(ualink_window_enter);

/**
 * ualink_window_leave() - undo ualink_window_enter()
 * @window: the window
 * @changed: whether the memory may have been written; wakes those in UALINK_IOC_WAIT
 *
 * Context: Process or softirq context.
 */
void ualink_window_leave(struct ualink_window *window, bool changed)
{
	if (changed)
		ualink_window_changed(window);
	if (refcount_dec_and_test(&window->users))
		complete(&window->drained);
}
EXPORT_SYMBOL_GPL(ualink_window_leave);

/**
 * ualink_window_describe() - get a window's length and rights, to answer an import
 * @window: the window, from ualink_window_enter()
 * @remote: out: its length and rights are set
 *
 * Context: Process or softirq context.
 */
void ualink_window_describe(const struct ualink_window *window, struct ualink_remote *remote)
{
	remote->length = window->memory->length;
	remote->rights = window->rights;
}
EXPORT_SYMBOL_GPL(ualink_window_describe);

/* Makes each UALINK_IOC_WAIT check its word again, and raises POLLIN. */
void ualink_window_changed(struct ualink_window *window)
{
	if (wq_has_sleeper(&window->sleepers))
		wake_up_all(&window->sleepers);
	/* The barrier in wq_has_sleeper() pairs with window_ioctl_arm() too. */
	if (!READ_ONCE(window->changed)) {
		WRITE_ONCE(window->changed, true);
		wake_up_all(&window->pollers);
	}
}

/* Makes each UALINK_IOC_WAIT return, whether or not its word has changed. */
void ualink_window_wake(struct ualink_window *window)
{
	atomic_inc(&window->wakes);
	ualink_window_changed(window);
}

static void window_revoke_locked(struct ualink_window *window, u8 why)
{
	struct ualink_accel *accel = window->accel;
	struct ualink_import *import;

	lockdep_assert_held(&accel->lock);
	if (window->revoked)
		return;

	rhashtable_remove_fast(&accel->handles, &window->hash_node, ualink_handle_params);
	list_del(&window->node);
	ualink_accel_count_window(accel, -1);

	list_for_each_entry(import, &window->local_imports, window_node)
		ualink_import_invalidate(import, why);
	ualink_window_leave(window, false);
	wait_for_completion(&window->drained);

	WRITE_ONCE(window->revoked, true);
	wake_up_all(&window->sleepers);
	wake_up_all(&window->pollers);
}

/**
 * ualink_window_revoke() - end all importers' access to a window
 * @window: the window
 *
 * On return no importer touches the memory. The owner keeps it.
 *
 * Context: Process context; may sleep.
 */
void ualink_window_revoke(struct ualink_window *window)
{
	mutex_lock(&window->accel->lock);
	window_revoke_locked(window, UALINK_STATUS_REVOKED);
	mutex_unlock(&window->accel->lock);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_window_revoke);

/* Ends the access that @next does not allow; all of it if @next is NULL. */
void ualink_windows_restrict(struct ualink_accel *accel, const struct ualink_config *next)
{
	const struct ualink_config *config = accel->config;
	struct ualink_window *window, *following;
	struct ualink_import *import;

	list_for_each_entry_safe(window, following, &accel->windows, node) {
		if (!next || !ualink_config_keeps(config, next, config->id)) {
			window_revoke_locked(window, next ? UALINK_STATUS_NOT_MEMBER :
						     UALINK_STATUS_REVOKED);
			continue;
		}
		list_for_each_entry(import, &window->local_imports, window_node)
			if (!test_bit(import->importer_id, next->members))
				ualink_import_invalidate(import, UALINK_STATUS_NOT_MEMBER);
	}
}

static int window_publish(struct ualink_window *window)
{
	struct ualink_accel *accel = window->accel;
	int err;

	lockdep_assert_held(&accel->lock);
	if (accel->dead)
		return -ENODEV;
	if (!accel->config->vpod)
		return -ENETDOWN;

	window->vpod = accel->config->vpod;
	window->handle.hi = get_random_u64();
	window->handle.lo = (get_random_u64() & ~(u64)UALINK_ID_MASK) | accel->config->id;
	err = rhashtable_insert_fast(&accel->handles, &window->hash_node, ualink_handle_params);
	if (err)
		return -ENOMEM;
	list_add(&window->node, &accel->windows);
	ualink_accel_count_window(accel, 1);
	return 0;
}

static void window_free(struct kref *kref)
{
	struct ualink_window *window = container_of(kref, struct ualink_window, kref);

	ualink_accel_put(window->accel);
	kfree_rcu(window, rcu);
}

void ualink_window_put(struct ualink_window *window)
{
	kref_put(&window->kref, window_free);
}

static struct ualink_window *window_alloc(struct ualink_accel *accel, u32 rights)
{
	struct ualink_window *window = kzalloc(sizeof(*window), GFP_KERNEL_ACCOUNT);

	if (!window)
		return NULL;
	window->accel = ualink_accel_get(accel);
	window->rights = rights;
	kref_init(&window->kref);
	refcount_set(&window->users, 1);
	init_completion(&window->drained);
	init_waitqueue_head(&window->sleepers);
	init_waitqueue_head(&window->pollers);
	INIT_LIST_HEAD(&window->local_imports);
	return window;
}

/**
 * ualink_window_create() - allocate or pin memory, and export it under a new handle
 * @accel: the exporter
 * @arg: its flags, address, length and rights
 *
 * Context: Process context; may sleep.
 * Return: The window, for ualink_window_close(), or an ERR_PTR().
 */
struct ualink_window *ualink_window_create(struct ualink_accel *accel,
					   const struct ualink_create_window *arg)
{
	struct ualink_window *window;
	int err;

	if (arg->rights & ~UALINK_RIGHTS_ALL)
		return ERR_PTR(-EOPNOTSUPP);
	if (!arg->rights || !IS_ALIGNED(arg->addr, sizeof(u64)))
		return ERR_PTR(-EINVAL);
	if ((arg->flags & UALINK_WINDOW_READ_ONLY) && arg->rights != UALINK_RIGHT_READ)
		return ERR_PTR(-EINVAL);
	/* The handle is a secret, so it must not come from an unseeded generator. */
	if (wait_for_random_bytes())
		return ERR_PTR(-EINTR);

	window = window_alloc(accel, arg->rights);
	if (!window)
		return ERR_PTR(-ENOMEM);
	window->account = ualink_account_charge(UALINK_RES_WINDOW);
	err = PTR_ERR_OR_ZERO(window->account);
	if (err)
		goto err_window;
	window->memory = ualink_memory_create(arg->flags, arg->addr, arg->length);
	err = PTR_ERR_OR_ZERO(window->memory);
	if (err)
		goto err_account;

	mutex_lock(&accel->lock);
	err = window_publish(window);
	mutex_unlock(&accel->lock);
	if (err)
		goto err_memory;
	return window;

err_memory:
	ualink_memory_put(window->memory);
err_account:
	ualink_account_uncharge(window->account, UALINK_RES_WINDOW);
err_window:
	ualink_window_put(window);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_window_create);

/**
 * ualink_window_close() - revoke a window, and drop its owner's references
 * @window: the window
 *
 * Context: Process context; may sleep.
 */
void ualink_window_close(struct ualink_window *window)
{
	ualink_window_revoke(window);
	ualink_memory_put(window->memory);
	ualink_account_uncharge(window->account, UALINK_RES_WINDOW);
	ualink_window_put(window);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ualink_window_close);

static int window_ioctl_revoke(struct ualink_call *call)
{
	ualink_window_revoke(call->object);
	return 0;
}

static int window_ioctl_wake(struct ualink_call *call)
{
	ualink_window_wake(call->object);
	return 0;
}

static int window_ioctl_arm(struct ualink_call *call)
{
	struct ualink_window *window = call->object;

	/* Either the program's next look sees a write, or the writer sees this. */
	smp_store_mb(window->changed, false);
	return 0;
}

static int window_ioctl_check_pins(struct ualink_call *call)
{
	struct ualink_window *window = call->object;

	return ualink_memory_check_pins(window->memory, call->arg.check.offset,
					call->arg.check.length);
}

static u64 word_acquire(const void *word, u32 length)
{
	if (length == sizeof(u32))
		/* As below. */
		return le32_to_cpu((__force __le32)smp_load_acquire((const u32 *)word));
	/* Pairs with the write of the word: the program goes on to read what it announces. */
	return le64_to_cpu((__force __le64)smp_load_acquire((const u64 *)word));
}

/* Returns -EAGAIN while the sleep goes on. */
static int wait_outcome(struct ualink_window *window, struct ualink_wait *wait, int wakes)
{
	bool woken = atomic_read_acquire(&window->wakes) != wakes;
	bool revoked = READ_ONCE(window->revoked);

	/* A store that came before the revocation must be seen with it. */
	smp_rmb();
	wait->value = word_acquire(window->memory->base + wait->offset, wait->length);
	if (wait->value != wait->expected || woken)
		return 0;
	return revoked ? -EKEYREVOKED : -EAGAIN;
}

static int window_ioctl_wait(struct ualink_call *call)
{
	struct ualink_window *window = call->object;
	struct ualink_wait *wait = &call->arg.wait;
	int wakes = atomic_read(&window->wakes);
	int outcome;
	long result;

	if (wait->reserved)
		return -EOPNOTSUPP;
	if ((wait->length != sizeof(u32) && wait->length != sizeof(u64)) ||
	    !IS_ALIGNED(wait->offset, wait->length) ||
	    !ualink_range_fits(wait->offset, wait->length, window->memory->length))
		return -EINVAL;
	if (wait->length == sizeof(u32))
		wait->expected = lower_32_bits(wait->expected);

	result = wait_event_interruptible_hrtimeout(window->sleepers,
						    (outcome = wait_outcome(window, wait, wakes)) !=
						    -EAGAIN,
						    ualink_timeout(wait->timeout_ns));
	if (result)
		return ualink_wait_error(result);
	return outcome ?: ualink_call_reply(call);
}

static const struct ualink_ioctl window_ioctls[] = {
	UALINK_IOCTL(UALINK_IOC_WAIT, ualink_wait, value, 0, window_ioctl_wait),
	UALINK_IOCTL(UALINK_IOC_WAKE, ualink_wake, flags, 0, window_ioctl_wake),
	UALINK_IOCTL(UALINK_IOC_REVOKE, ualink_revoke, flags, 0, window_ioctl_revoke),
	UALINK_IOCTL(UALINK_IOC_ARM, ualink_arm, flags, 0, window_ioctl_arm),
	UALINK_IOCTL(UALINK_IOC_CHECK_PINS, ualink_check_pins, length, 0, window_ioctl_check_pins),
};

static long window_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ualink_ioctl(window_ioctls, ARRAY_SIZE(window_ioctls), file, cmd, arg);
}

static __poll_t window_poll(struct file *file, struct poll_table_struct *wait)
{
	struct ualink_window *window = file->private_data;

	poll_wait(file, &window->pollers, wait);
	return (READ_ONCE(window->changed) ? EPOLLIN | EPOLLRDNORM : 0) |
	       (READ_ONCE(window->revoked) ? EPOLLHUP : 0);
}

static int window_mmap(struct file *file, struct vm_area_struct *vma)
{
	return ualink_memory_mmap(ualink_window_memory(file), vma);
}

static int window_release(struct inode *inode, struct file *file)
{
	ualink_window_close(file->private_data);
	return 0;
}

static const struct file_operations window_fops = {
	.owner = THIS_MODULE,
	.release = window_release,
	.mmap = window_mmap,
	.poll = window_poll,
	.unlocked_ioctl = window_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* NULL unless @file is a window. */
struct ualink_memory *ualink_window_memory(struct file *file)
{
	struct ualink_window *window = file->private_data;

	return file->f_op == &window_fops ? window->memory : NULL;
}

int ualink_window_ioctl_create(struct ualink_call *call)
{
	struct ualink_create_window *arg = &call->arg.window;
	struct ualink_window *window;
	struct file *file;

	window = ualink_window_create(call->object, arg);
	if (IS_ERR(window))
		return PTR_ERR(window);
	file = anon_inode_getfile("[ualink-window]", &window_fops, window, O_RDWR);
	if (IS_ERR(file)) {
		ualink_window_close(window);
		return PTR_ERR(file);
	}
	arg->handle = window->handle;
	return ualink_call_reply_file(call, file, &arg->fd);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* A window: memory that an accelerator exports to its vPod. */
#ifndef _UALINK_WINDOW_H
#define _UALINK_WINDOW_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/rhashtable-types.h>
#include <linux/ualink_provider.h>
#include <linux/wait.h>

#include "memory.h"

struct ualink_call;

/* Local imports keep this structure after the window is closed, but not its memory. */
struct ualink_window {
	struct rhash_head hash_node;
	struct ualink_handle handle;
	struct ualink_memory *memory;
	u32 rights;
	u32 vpod;

	refcount_t users;		/* ualink_window_enter() calls, plus one until revoked */
	struct completion drained;
	wait_queue_head_t sleepers;
	atomic_t wakes;
	wait_queue_head_t pollers;	/* woken only when POLLIN or POLLHUP appears */
	bool changed;			/* since the last UALINK_IOC_ARM */

	/* Guarded by accel->lock. */
	struct list_head node;
	struct list_head local_imports;
	bool revoked;

	struct ualink_accel *accel;
	struct ualink_account *account;
	struct kref kref;
	struct rcu_head rcu;
};

extern const struct rhashtable_params ualink_handle_params;

/* window.c */
struct ualink_window *ualink_window_create(struct ualink_accel *accel,
					   const struct ualink_create_window *arg);
void ualink_window_close(struct ualink_window *window);
void ualink_window_put(struct ualink_window *window);
void ualink_window_revoke(struct ualink_window *window);
void ualink_window_changed(struct ualink_window *window);
void ualink_window_wake(struct ualink_window *window);
void ualink_windows_restrict(struct ualink_accel *accel, const struct ualink_config *next);
int ualink_window_ioctl_create(struct ualink_call *call);
struct ualink_memory *ualink_window_memory(struct file *file);

/* The same checks serve the initiator, which refuses early, and the target. */
static inline u8 ualink_check_access(u32 rights, u64 window_length, u32 right, u64 offset,
				     u64 length)
{
	if (!(rights & right))
		return UALINK_STATUS_DENIED;
	if (!ualink_range_fits(offset, length, window_length))
		return UALINK_STATUS_OUT_OF_RANGE;
	if (right == UALINK_RIGHT_ATOMIC && !IS_ALIGNED(offset, length))
		return UALINK_STATUS_MISALIGNED;
	return UALINK_STATUS_OK;
}

#endif /* _UALINK_WINDOW_H */

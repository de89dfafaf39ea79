/* SPDX-License-Identifier: GPL-2.0-only */
/* The table-driven dispatch that the ioctls of all descriptors share. */
#ifndef _UALINK_IOCTL_H
#define _UALINK_IOCTL_H

#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/ualink.h>

/* One ioctl in progress. */
struct ualink_call {
	void *object;			/* the file's private_data */
	void __user *user;
	u32 size;			/* bytes that both the kernel and the caller know */
	union {
		struct {
			u32 size;
			u32 flags;
		} header;
		struct ualink_query query;
		struct ualink_create_window window;
		struct ualink_create_region region;
		struct ualink_import_window import;
		struct ualink_create_queue queue;
		struct ualink_enter enter;
		struct ualink_wait wait;
		struct ualink_attach attach;
		struct ualink_detach detach;
		struct ualink_check_pins check;
		struct ualink_find_engines engines;
		struct ualink_reduce reduce;
	} arg;
};

struct ualink_ioctl {
	unsigned int cmd;
	u32 size;
	u32 min_size;			/* of the structure's first version */
	u32 flags;			/* the flags that the ioctl accepts */
	int (*run)(struct ualink_call *call);
};

#define UALINK_IOCTL(command, type, last, known_flags, function) {	\
	.cmd = (command),						\
	.size = sizeof(struct type),					\
	.min_size = offsetofend(struct type, last),			\
	.flags = (known_flags),						\
	.run = (function),						\
}

long ualink_ioctl(const struct ualink_ioctl *table, size_t count, struct file *file,
		  unsigned int cmd, unsigned long arg);
int ualink_call_reply(struct ualink_call *call);
int ualink_call_reply_file(struct ualink_call *call, struct file *file, s32 *fd);

static inline ktime_t ualink_timeout(u64 timeout_ns)
{
	return ns_to_ktime(min_t(u64, timeout_ns, KTIME_MAX));
}

/* Turns the result of wait_event_interruptible_hrtimeout() into the UAPI's. */
static inline int ualink_wait_error(long result)
{
	if (!result)
		return 0;
	return result == -ETIME ? -ETIMEDOUT : -EINTR;
}

#endif /* _UALINK_IOCTL_H */

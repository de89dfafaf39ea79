// SPDX-License-Identifier: GPL-2.0-only
/* UALINK_IOC_ENGINES and UALINK_IOC_REDUCE: the checks and copies around a provider's work. */

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "accel.h"
#include "account.h"
#include "ioctl.h"
#include "reduce.h"

int ualink_reduce_ioctl_engines(struct ualink_call *call)
{
	struct ualink_find_engines *find = &call->arg.engines;
	struct ualink_accel *accel = call->object;
	int err = 0;

	find->engines = (struct ualink_engines) {};
	if (!ualink_accel_enter(accel))
		return -ENODEV;
	if (accel->ops->find_engines)
		err = accel->ops->find_engines(accel->priv, &find->engines, find->timeout_ns);
	ualink_accel_leave(accel);
	return err ?: ualink_call_reply(call);
}

static bool reduce_is_valid(const struct ualink_reduce *reduce)
{
	unsigned int element = ualink_datatype_size(reduce->type);

	return element && reduce->op >= UALINK_SUM && reduce->op <= UALINK_MAX &&
	       reduce->ranks >= 2 && reduce->ranks <= UALINK_MAX_REDUCE_RANKS &&
	       reduce->rank < reduce->ranks &&
	       reduce->length && reduce->length <= UALINK_MAX_REDUCE_BYTES &&
	       IS_ALIGNED(reduce->length, element) &&
	       reduce->engines.slots && reduce->engines.chunk &&
	       IS_ALIGNED(reduce->engines.chunk, sizeof(u64));
}

/*
 * The provider works on a copy. A fault on the program's pages can take for ever, and must
 * not keep the accelerator from being deleted.
 */
static int reduce_through(struct ualink_accel *accel, const struct ualink_reduce *reduce,
			  void *data)
{
	int err;

	if (copy_from_user(data, u64_to_user_ptr(reduce->send), reduce->length))
		return -EFAULT;
	if (!ualink_accel_enter(accel))
		return -ENODEV;
	err = accel->ops->reduce ? accel->ops->reduce(accel->priv, reduce, data) : -ENETUNREACH;
	ualink_accel_leave(accel);
	if (err)
		return err;
	return copy_to_user(u64_to_user_ptr(reduce->receive), data, reduce->length) ? -EFAULT : 0;
}

int ualink_reduce_ioctl_run(struct ualink_call *call)
{
	const struct ualink_reduce *reduce = &call->arg.reduce;
	struct ualink_user *user;
	unsigned long pages;
	void *data;
	int err;

	if (reduce->reserved)
		return -EOPNOTSUPP;
	if (!reduce_is_valid(reduce))
		return -EINVAL;

	pages = PFN_UP((unsigned long)reduce->length);
	user = ualink_user_charge(pages);
	if (!user)
		return -ENOMEM;
	data = kvmalloc(reduce->length, GFP_KERNEL_ACCOUNT);
	err = data ? reduce_through(call->object, reduce, data) : -ENOMEM;
	kvfree(data);
	ualink_user_uncharge(user, pages);
	return err;
}

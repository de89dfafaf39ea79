// SPDX-License-Identifier: GPL-2.0-only
/* The UALink core: accelerators, vPods, windows and queues. It knows no wire format. */

#include <linux/module.h>
#include <net/genetlink.h>

#include "accel.h"
#include "memory.h"
#include "netlink.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Atomics and untorn copies work on 64-bit words of a program's memory. */
static_assert(BITS_PER_LONG == 64);

struct workqueue_struct *ualink_wq;

static int __init ualink_init(void)
{
	int err;

	ualink_wq = alloc_workqueue("ualink", WQ_CPU_INTENSIVE, 0);
	if (!ualink_wq)
		return -ENOMEM;
	err = ualink_accels_init();
	if (err)
		goto err_workqueue;
	err = genl_register_family(&ualink_family);
	if (err)
		goto err_accels;
	return 0;

err_accels:
	ualink_accels_exit();
err_workqueue:
	destroy_workqueue(ualink_wq);
	return err;
}

static void __exit ualink_exit(void)
{
	genl_unregister_family(&ualink_family);
	destroy_workqueue(ualink_wq);
	ualink_accels_exit();
}

module_init(ualink_init);
module_exit(ualink_exit);

MODULE_DESCRIPTION("UALink accelerators, vPods and memory windows");
MODULE_LICENSE("GPL");
MODULE_VERSION(UALINK_MODULE_VERSION);
MODULE_ALIAS_GENL_FAMILY(UALINK_GENL_NAME);

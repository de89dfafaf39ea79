// SPDX-License-Identifier: GPL-2.0-only
/*
 * The UALink core: accelerators, vPods, windows and queues. It knows no wire format.
 *
 * A file uses only files that come after it in this list. .ci/kernel-layers checks
 * that they form no circle.
 *
 *   Management    main, netlink, netlink_ping, registry, config, keys, sysfs
 *   Descriptors   device, queue, attach, request, import, watch, local, region, window
 *   Shared state  invalidate, access, accel
 *   Messages      netlink_notify, netlink_fill, netlink_keys
 *   Helpers       memory, account, ioctl, trace
 */

#include <linux/module.h>

#include "memory.h"
#include "netlink.h"
#include "registry.h"

/* Atomics and untorn copies work on 64-bit words of a program's memory. */
static_assert(BITS_PER_LONG == 64);

static int __init ualink_init(void)
{
	int err;

	ualink_wq = alloc_workqueue("ualink", WQ_UNBOUND, 0);
	if (!ualink_wq)
		return -ENOMEM;
	err = ualink_registry_init();
	if (err)
		goto err_workqueue;
	err = ualink_netlink_init();
	if (err)
		goto err_registry;
	return 0;

err_registry:
	ualink_registry_exit();
err_workqueue:
	destroy_workqueue(ualink_wq);
	return err;
}

static void __exit ualink_exit(void)
{
	ualink_netlink_exit();
	destroy_workqueue(ualink_wq);
	ualink_registry_exit();
}

module_init(ualink_init);
module_exit(ualink_exit);

MODULE_DESCRIPTION("UALink accelerators, vPods and memory windows");
MODULE_LICENSE("GPL");
MODULE_VERSION(UALINK_MODULE_VERSION);
MODULE_ALIAS_GENL_FAMILY(UALINK_GENL_NAME);

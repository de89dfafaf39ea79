/* SPDX-License-Identifier: GPL-2.0-only */
/* Sending and receiving on the network devices that ports are bound to. */
#ifndef _UALINK_ETH_WIRE_H
#define _UALINK_ETH_WIRE_H

#include <linux/netdevice.h>

#include "engine.h"

/* A port and its device. It is the device's rx_handler_data, and is used under RCU. */
struct ueth_binding {
	struct net_device *dev;
	netdevice_tracker tracker;
	struct ueth_adapter *adapter;
	unsigned int port;
	struct socket *socket;		/* only counts the frames that the device has yet to send */
	struct hlist_node node;
	u8 address[ETH_ALEN];		/* in the device's filter, unless zero */
};

/* An endpoint whose wire is network devices and whose clock is the kernel's. */
struct ueth_adapter {
	struct ueth_endpoint endpoint;
	struct ueth_engines engines;
	struct net *net;
	struct ueth_binding __rcu *bindings[];	/* written under the RTNL */
};

/* Module parameters. */
extern unsigned int ueth_priority;
extern unsigned int ueth_queue_bytes;

extern const struct ueth_wire_ops ueth_device_wire;

rx_handler_result_t ueth_wire_receive(struct sk_buff **pskb);

static inline bool ueth_has_carrier(const struct net_device *dev)
{
	return netif_running(dev) && netif_carrier_ok(dev);
}

#endif /* _UALINK_ETH_WIRE_H */

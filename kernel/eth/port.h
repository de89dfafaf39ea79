/* SPDX-License-Identifier: GPL-2.0-only */
/* Binding ports to network devices. */
#ifndef _UALINK_ETH_PORT_H
#define _UALINK_ETH_PORT_H

#include "endpoint.h"

struct ueth_binding;

/* An endpoint whose wire is network devices and whose clock is the kernel's. */
struct ueth_adapter {
	struct ueth_endpoint endpoint;
	struct net *net;
	struct ueth_binding __rcu *bindings[];	/* written under the RTNL */
};

extern const struct ueth_wire_ops ueth_device_wire;
extern struct notifier_block ueth_device_notifier;

int ueth_port_bind(struct ueth_adapter *adapter, unsigned int port, u32 ifindex,
		   struct netlink_ext_ack *extack);
int ueth_ports_readdress(struct ueth_adapter *adapter, const struct ualink_config *next,
			 struct netlink_ext_ack *extack);
void ueth_ports_unbind(struct ueth_adapter *adapter);

#endif /* _UALINK_ETH_PORT_H */

/* SPDX-License-Identifier: GPL-2.0-only */
/* Binding ports to network devices. */
#ifndef _UALINK_ETH_PORT_H
#define _UALINK_ETH_PORT_H

#include "wire.h"

extern struct notifier_block ueth_device_notifier;

int ueth_port_bind(struct ueth_adapter *adapter, unsigned int port, u32 ifindex,
		   struct netlink_ext_ack *extack);
int ueth_ports_readdress(struct ueth_adapter *adapter, const struct ualink_config *next,
			 struct netlink_ext_ack *extack);
void ueth_ports_unbind(struct ueth_adapter *adapter);

#endif /* _UALINK_ETH_PORT_H */

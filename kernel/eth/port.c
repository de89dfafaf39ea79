// SPDX-License-Identifier: GPL-2.0-only
/*
 * Binding ports to network devices. The cost of a device event does not grow with
 * the number of ports.
 */

#include <linux/etherdevice.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <net/sock.h>

#include "port.h"

/* By device; guarded by the RTNL. */
static DEFINE_HASHTABLE(bindings, 10);

static struct ueth_binding *find_binding(const struct net_device *dev)
{
	struct ueth_binding *binding;

	hash_for_each_possible(bindings, binding, node, (unsigned long)dev)
		if (binding->dev == dev)
			return binding;
	return NULL;
}

static void port_report_link(struct ueth_adapter *adapter, unsigned int port)
{
	struct ueth_binding *binding = rtnl_dereference(adapter->bindings[port]);
	struct ualink_link link = {};

	if (binding) {
		struct net_device *dev = binding->dev;

		link.ifindex = dev->ifindex;
		link.mtu = dev->mtu;
		link.carrier = ueth_has_carrier(dev);
		strscpy(link.name, dev->name, sizeof(link.name));
	}
	ueth_endpoint_set_mtu(&adapter->endpoint, port, link.carrier ? link.mtu : 0);
	ualink_report_link(adapter->endpoint.accel, port, &link);
}

/* The core serializes our callers with any change of configuration. */
static const struct ualink_config *current_config(struct ueth_adapter *adapter)
{
	return rcu_dereference_protected(adapter->endpoint.config, true);
}

/* Zero for a port that is not in use. */
static void port_address(u8 *address, const struct ualink_config *config, unsigned int port)
{
	if (config->ports[port].used)
		ueth_address(address, config->ports[port].plane, config->id);
	else
		eth_zero_addr(address);
}

static int filter_add(struct net_device *dev, const u8 *address)
{
	return is_zero_ether_addr(address) ? 0 : dev_uc_add(dev, address);
}

static void filter_del(struct net_device *dev, const u8 *address)
{
	if (!is_zero_ether_addr(address))
		dev_uc_del(dev, address);
}

static void binding_free(struct ueth_binding *binding)
{
	filter_del(binding->dev, binding->address);
	sock_release(binding->socket);
	netdev_put(binding->dev, &binding->tracker);
	kfree(binding);
}

static struct ueth_binding *binding_alloc(struct ueth_adapter *adapter, unsigned int port,
					  struct net_device *dev)
{
	struct ueth_binding *binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	int err;

	if (!binding)
		return ERR_PTR(-ENOMEM);
	/* A frame can outlive the host's namespace, and it keeps the socket. */
	err = sock_create_kern(&init_net, AF_INET, SOCK_DGRAM, IPPROTO_UDP, &binding->socket);
	if (err)
		goto err_free;
	port_address(binding->address, current_config(adapter), port);
	err = filter_add(dev, binding->address);
	if (err)
		goto err_socket;

	binding->adapter = adapter;
	binding->port = port;
	binding->dev = dev;
	netdev_hold(dev, &binding->tracker, GFP_KERNEL);
	return binding;

err_socket:
	sock_release(binding->socket);
err_free:
	kfree(binding);
	return ERR_PTR(err);
}

/* On return the port receives and sends nothing. */
static void port_detach(struct ueth_adapter *adapter, unsigned int port)
{
	struct ueth_binding *binding = rtnl_dereference(adapter->bindings[port]);

	if (!binding)
		return;
	RCU_INIT_POINTER(adapter->bindings[port], NULL);
	hash_del(&binding->node);
	/* This waits for an RCU grace period, which covers senders too. */
	netdev_rx_handler_unregister(binding->dev);
	binding_free(binding);
}

static int port_attach(struct ueth_adapter *adapter, unsigned int port, struct net_device *dev,
		       struct netlink_ext_ack *extack)
{
	struct ueth_binding *binding = binding_alloc(adapter, port, dev);
	int err;

	if (IS_ERR(binding))
		return PTR_ERR(binding);
	err = netdev_rx_handler_register(dev, ueth_wire_receive, binding);
	if (err) {
		NL_SET_ERR_MSG(extack, "A bridge, bond or macvlan has this device; take it out");
		binding_free(binding);
		return err;
	}

	port_detach(adapter, port);
	hash_add(bindings, &binding->node, (unsigned long)dev);
	rcu_assign_pointer(adapter->bindings[port], binding);
	return 0;
}

static int port_attach_ifindex(struct ueth_adapter *adapter, unsigned int port, u32 ifindex,
			       struct netlink_ext_ack *extack)
{
	struct net_device *dev = __dev_get_by_index(adapter->net, ifindex);
	struct ueth_binding *binding;

	if (!dev) {
		NL_SET_ERR_MSG(extack, "This host has no network device with this ifindex");
		return -ENXIO;
	}
	if (dev->type != ARPHRD_ETHER || dev->addr_len != ETH_ALEN) {
		NL_SET_ERR_MSG(extack, "The device is not an Ethernet device");
		return -EINVAL;
	}

	binding = find_binding(dev);
	if (!binding)
		return port_attach(adapter, port, dev, extack);
	if (binding == rtnl_dereference(adapter->bindings[port]))
		return 0;
	NL_SET_ERR_MSG(extack, "Another port has this device; detach that port first");
	return -EBUSY;
}

int ueth_port_bind(struct ueth_adapter *adapter, unsigned int port, u32 ifindex,
		   struct netlink_ext_ack *extack)
{
	int err = 0;

	rtnl_lock();
	if (ifindex)
		err = port_attach_ifindex(adapter, port, ifindex, extack);
	else
		port_detach(adapter, port);
	port_report_link(adapter, port);
	rtnl_unlock();
	return err;
}

/* On return no frame is being received or sent. */
void ueth_ports_unbind(struct ueth_adapter *adapter)
{
	unsigned int port;

	rtnl_lock();
	for (port = 0; port < adapter->endpoint.nr_ports; port++)
		port_detach(adapter, port);
	rtnl_unlock();
}

static bool addresses_differ(const struct ualink_config *a, const struct ualink_config *b,
			     unsigned int nr_ports)
{
	unsigned int port;

	for (port = 0; port < nr_ports; port++)
		if (a->ports[port].used != b->ports[port].used ||
		    a->ports[port].plane != b->ports[port].plane)
			return true;
	return a->id != b->id;
}

/*
 * Adds all new addresses, then removes the old ones, or the new ones after a failure. The
 * device's filter counts references, so an address that does not change never leaves it.
 */
static int ports_update_filters(struct ueth_adapter *adapter, const struct ualink_config *next)
{
	struct ueth_binding *binding;
	u8 address[ETH_ALEN] __aligned(2);
	unsigned int port;
	int err = 0;

	for (port = 0; port < adapter->endpoint.nr_ports; port++) {
		binding = rtnl_dereference(adapter->bindings[port]);
		port_address(address, next, port);
		err = binding ? filter_add(binding->dev, address) : 0;
		if (err)
			break;
	}

	while (port--) {
		binding = rtnl_dereference(adapter->bindings[port]);
		if (!binding)
			continue;
		port_address(address, next, port);
		filter_del(binding->dev, err ? address : binding->address);
		if (!err)
			ether_addr_copy(binding->address, address);
	}
	return err;
}

/* Makes the devices accept the addresses of @next, or fails and changes nothing. */
int ueth_ports_readdress(struct ueth_adapter *adapter, const struct ualink_config *next,
			 struct netlink_ext_ack *extack)
{
	int err;

	/* Most changes leave the addresses alone, and need not wait for the RTNL. */
	if (!addresses_differ(current_config(adapter), next, adapter->endpoint.nr_ports))
		return 0;

	rtnl_lock();
	err = ports_update_filters(adapter, next);
	rtnl_unlock();
	if (err)
		NL_SET_ERR_MSG(extack, "A port's device could not take its new address");
	return err;
}

static int port_netdev_event(struct notifier_block *notifier, unsigned long event, void *info)
{
	struct ueth_binding *binding = find_binding(netdev_notifier_info_to_dev(info));
	struct ueth_adapter *adapter;
	unsigned int port;

	if (!binding)
		return NOTIFY_DONE;
	adapter = binding->adapter;
	port = binding->port;

	if (event == NETDEV_PRE_TYPE_CHANGE)
		return NOTIFY_BAD;
	if (event == NETDEV_UNREGISTER)
		port_detach(adapter, port);
	port_report_link(adapter, port);
	return NOTIFY_OK;
}

struct notifier_block ueth_device_notifier = {
	.notifier_call = port_netdev_event,
};

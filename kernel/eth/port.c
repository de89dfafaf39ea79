// SPDX-License-Identifier: GPL-2.0-only
/*
 * Binding ports to network devices, and struct ueth_wire_ops on those devices.
 * The cost of a frame or of a device event does not grow with the number of ports.
 */

#include <linux/etherdevice.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "peer.h"
#include "port.h"
#include "rx.h"
#include "stats.h"

struct ueth_binding {
	struct packet_type hook;	/* on hook.dev's own list, not the global one */
	netdevice_tracker tracker;
	struct hlist_node node;
	struct ueth_adapter *adapter;
	unsigned int port;
	u8 address[ETH_ALEN];		/* in the device's filter, unless zero */
	struct rcu_head rcu;
};

/* By device; guarded by the RTNL. */
static DEFINE_HASHTABLE(bindings, 10);

static struct ueth_binding *find_binding(const struct net_device *dev)
{
	struct ueth_binding *binding;

	hash_for_each_possible(bindings, binding, node, (unsigned long)dev)
		if (binding->hook.dev == dev)
			return binding;
	return NULL;
}

static bool has_carrier(const struct net_device *dev)
{
	return netif_running(dev) && netif_carrier_ok(dev);
}

static struct net_device *port_device(struct ueth_endpoint *endpoint, unsigned int port)
{
	struct ueth_adapter *adapter = container_of(endpoint, struct ueth_adapter, endpoint);
	struct ueth_binding *binding = rcu_dereference_bh(adapter->bindings[port]);

	return binding ? binding->hook.dev : NULL;
}

static u32 wire_now(struct ueth_endpoint *endpoint)
{
	return ktime_get_ns() / NSEC_PER_USEC;
}

static void wire_arm(struct ueth_peer *peer, u32 delay)
{
	mod_timer(&peer->timer, jiffies + usecs_to_jiffies(delay));
}

static bool wire_carrier(struct ueth_endpoint *endpoint, unsigned int port)
{
	struct net_device *dev = port_device(endpoint, port);

	return dev && has_carrier(dev);
}

static bool wire_transmit(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	struct net_device *dev = port_device(endpoint, port);
	int result;

	if (!dev || !has_carrier(dev) || skb->len > READ_ONCE(dev->mtu) + ETH_HLEN ||
	    skb_cow_head(skb, dev->needed_headroom)) {
		kfree_skb(skb);
		return false;
	}
	skb->dev = dev;
	result = dev_queue_xmit(skb);
	return !net_xmit_eval(result);
}

const struct ueth_wire_ops ueth_device_wire = {
	.now = wire_now,
	.arm = wire_arm,
	.carrier = wire_carrier,
	.transmit = wire_transmit,
};

static int port_receive(struct sk_buff *skb, struct net_device *dev, struct packet_type *hook,
			struct net_device *original)
{
	struct ueth_binding *binding = container_of(hook, struct ueth_binding, hook);
	struct ueth_endpoint *endpoint = &binding->adapter->endpoint;

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb || skb_linearize(skb)) {
		ueth_count_refusal(endpoint, binding->port, UALINK_CNT_NO_MEMORY);
		kfree_skb(skb);
		return NET_RX_DROP;
	}
	ueth_rx_frame(endpoint, binding->port, skb);
	return NET_RX_SUCCESS;
}

static void port_report_link(struct ueth_adapter *adapter, unsigned int port)
{
	struct ueth_binding *binding = rtnl_dereference(adapter->bindings[port]);
	struct ualink_link link = {};

	if (binding) {
		struct net_device *dev = binding->hook.dev;

		link.ifindex = dev->ifindex;
		link.mtu = dev->mtu;
		link.carrier = has_carrier(dev);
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

static void port_detach(struct ueth_adapter *adapter, unsigned int port)
{
	struct ueth_binding *binding = rtnl_dereference(adapter->bindings[port]);

	if (!binding)
		return;
	RCU_INIT_POINTER(adapter->bindings[port], NULL);
	hash_del(&binding->node);
	__dev_remove_pack(&binding->hook);
	filter_del(binding->hook.dev, binding->address);
	/* A sender may still see the device, but that is freed only after a grace period. */
	netdev_put(binding->hook.dev, &binding->tracker);
	kfree_rcu(binding, rcu);
}

static int port_attach(struct ueth_adapter *adapter, unsigned int port, struct net_device *dev)
{
	struct ueth_binding *binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	int err;

	if (!binding)
		return -ENOMEM;
	port_address(binding->address, current_config(adapter), port);
	err = filter_add(dev, binding->address);
	if (err) {
		kfree(binding);
		return err;
	}

	port_detach(adapter, port);
	binding->adapter = adapter;
	binding->port = port;
	binding->hook.type = htons(UETH_ETHERTYPE);
	binding->hook.dev = dev;
	binding->hook.func = port_receive;
	netdev_hold(dev, &binding->tracker, GFP_KERNEL);
	hash_add(bindings, &binding->node, (unsigned long)dev);
	rcu_assign_pointer(adapter->bindings[port], binding);
	dev_add_pack(&binding->hook);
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
		return port_attach(adapter, port, dev);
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
	synchronize_net();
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
		err = binding ? filter_add(binding->hook.dev, address) : 0;
		if (err)
			break;
	}

	while (port--) {
		binding = rtnl_dereference(adapter->bindings[port]);
		if (!binding)
			continue;
		port_address(address, next, port);
		filter_del(binding->hook.dev, err ? address : binding->address);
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

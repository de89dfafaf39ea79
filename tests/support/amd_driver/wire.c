// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carrier and pings. A ping is a real frame between the addresses that were
 * set, so it is answered only if the cabling and the switch's tables fit them.
 * Its format is the stand-in's own.
 */

#include <linux/netdevice.h>
#include <linux/workqueue.h>

#include "standin.h"

/* For local experiments. */
#define PING_ETHERTYPE 0x88b6

struct ping_frame {
	struct ethhdr eth;
	__be32 handle;
	__be16 sender;
	u8 is_answer;
} __packed;

static struct sk_buff_head arrivals;

static void transmit(struct standin_device *dev, u32 port, u32 peer, __be32 handle, bool is_answer)
{
	struct net_device *netdev = dev_get_by_name(&init_net, dev->ports[port].netdev);
	struct sk_buff *skb = netdev ? netdev_alloc_skb(netdev, ETH_ZLEN) : NULL;

	if (skb) {
		struct ping_frame *frame = skb_put_zero(skb, ETH_ZLEN);

		ether_addr_copy(frame->eth.h_dest, dev->config.ports[port].peers[peer]);
		ether_addr_copy(frame->eth.h_source, dev->config.ports[port].address);
		frame->eth.h_proto = htons(PING_ETHERTYPE);
		frame->handle = handle;
		frame->sender = htons(dev->config.id);
		frame->is_answer = is_answer;
		skb->protocol = frame->eth.h_proto;
		skb_reset_network_header(skb);
		dev_queue_xmit(skb);
	}
	dev_put(netdev);
}

void standin_send_ping(struct standin_device *dev, const struct standin_ping *ping)
{
	u32 i;

	for (i = 0; i < ping->count; i++)
		transmit(dev, ping->port, ping->peer, htonl(ping->handle), false);
}

static void receive_on(struct standin_device *dev, u32 port, const struct ping_frame *frame)
{
	const struct standin_config *config = &dev->config;
	u32 peer = ntohs(frame->sender);
	struct standin_ping *ping;

	if (config->phase != IFOE_PHASE_SHOWTIME || peer >= STANDIN_IDS ||
	    !test_bit(peer, config->tenant.enabled) ||
	    memcmp(frame->eth.h_dest, config->ports[port].address, ETH_ALEN) ||
	    memcmp(frame->eth.h_source, config->ports[port].peers[peer], ETH_ALEN))
		return;
	if (!frame->is_answer) {
		transmit(dev, port, peer, frame->handle, true);
		return;
	}
	list_for_each_entry(ping, &dev->pings, link)
		if (ping->handle == ntohl(frame->handle) && ping->answered < ping->count)
			ping->answered++;
}

static void take_arrivals(struct work_struct *work)
{
	struct standin_device *dev;
	struct sk_buff *skb;
	u32 number, port;

	while ((skb = skb_dequeue(&arrivals))) {
		for (number = 0; (dev = standin_device(number)); number++) {
			mutex_lock(&dev->lock);
			for (port = 0; port < dev->nr_ports; port++)
				if (!strcmp(dev->ports[port].netdev, skb->cb))
					receive_on(dev, port, (void *)skb_mac_header(skb));
			mutex_unlock(&dev->lock);
		}
		consume_skb(skb);
	}
}

static DECLARE_WORK(arrival_work, take_arrivals);

static int receive(struct sk_buff *skb, struct net_device *netdev, struct packet_type *type,
		   struct net_device *original)
{
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb || !net_eq(dev_net(netdev), &init_net) ||
	    !pskb_may_pull(skb, sizeof(struct ping_frame) - ETH_HLEN)) {
		kfree_skb(skb);
		return NET_RX_DROP;
	}
	/* The device may be gone when the work runs. */
	strscpy(skb->cb, netdev->name, sizeof(skb->cb));
	skb->dev = NULL;
	skb_queue_tail(&arrivals, skb);
	schedule_work(&arrival_work);
	return NET_RX_SUCCESS;
}

void standin_read_carrier(struct standin_device *dev)
{
	u32 port;

	mutex_lock(&dev->lock);
	for (port = 0; port < dev->nr_ports; port++) {
		struct net_device *netdev = dev_get_by_name(&init_net, dev->ports[port].netdev);
		bool carrier = netdev && netif_running(netdev) && netif_carrier_ok(netdev);

		dev_put(netdev);
		if (carrier == dev->ports[port].carrier)
			continue;
		dev->ports[port].carrier = carrier;
		standin_announce_port(dev, port);
		standin_announce_station(dev, port / dev->station_ports);
	}
	mutex_unlock(&dev->lock);
}

static int netdev_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct standin_device *dev;
	u32 number;

	if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE)
		for (number = 0; (dev = standin_device(number)); number++)
			standin_read_carrier(dev);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = netdev_changed };

static struct packet_type pings = { .type = cpu_to_be16(PING_ETHERTYPE), .func = receive };

int standin_wire_init(void)
{
	int err = register_netdevice_notifier(&notifier);

	skb_queue_head_init(&arrivals);
	if (!err)
		dev_add_pack(&pings);
	return err;
}

void standin_wire_exit(void)
{
	dev_remove_pack(&pings);
	flush_work(&arrival_work);
	unregister_netdevice_notifier(&notifier);
}

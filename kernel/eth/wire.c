// SPDX-License-Identifier: GPL-2.0-only
/*
 * The data path on network devices: struct ueth_wire_ops, and the handler that takes
 * our frames from a device. The cost of a frame does not grow with the number of ports.
 */

#include <linux/if_vlan.h>
#include <linux/jhash.h>
#include <linux/sizes.h>
#include <net/sock.h>
#include <net/udp.h>

#include "peer.h"
#include "reduce.h"
#include "rx.h"
#include "stats.h"
#include "udp.h"
#include "wire.h"

unsigned int ueth_priority;
unsigned int ueth_queue_bytes = SZ_1M;

static struct ueth_binding *binding_of(struct ueth_endpoint *endpoint, unsigned int port)
{
	struct ueth_adapter *adapter = container_of(endpoint, struct ueth_adapter, endpoint);

	return rcu_dereference_bh(adapter->bindings[port]);
}

static u64 wire_now(struct ueth_endpoint *endpoint)
{
	return ktime_get_ns();
}

static void wire_arm(struct ueth_lane *lane)
{
	hrtimer_start(&lane->timer, ns_to_ktime(lane->deadline), HRTIMER_MODE_ABS_SOFT);
}

static bool wire_carrier(struct ueth_endpoint *endpoint, unsigned int port)
{
	struct ueth_binding *binding = binding_of(endpoint, port);

	return binding && ueth_has_carrier(binding->dev);
}

static bool wire_has_room(struct ueth_endpoint *endpoint, unsigned int port)
{
	struct ueth_binding *binding = binding_of(endpoint, port);

	return binding && sk_wmem_alloc_get(binding->socket->sk) <= READ_ONCE(ueth_queue_bytes);
}

static bool sends_udp(struct ueth_endpoint *endpoint)
{
	return rcu_dereference_bh(endpoint->config)->encapsulation == UALINK_ENCAPSULATION_UDP;
}

/* Only for a device that splits by itself: the stack would add a checksum of every byte. */
static bool wire_merge(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *packet,
		       struct sk_buff *skb)
{
	struct ueth_binding *binding = binding_of(endpoint, port);

	return sends_udp(endpoint) && binding && (binding->dev->features & NETIF_F_GSO_UDP_L4) &&
	       ueth_udp_merge(packet, skb);
}

/* Gives the frame its priority and its encapsulation, and says which flow it belongs to. */
static void wire_finish_headers(struct ueth_endpoint *endpoint, struct sk_buff *skb)
{
	struct ueth_header *header = (struct ueth_header *)(skb->data + ETH_HLEN);
	u32 flow = jhash_2words(be16_to_cpu(header->destination), header->lane, 0);

	skb_set_hash(skb, flow, PKT_HASH_TYPE_L4);
	skb->priority = READ_ONCE(ueth_priority);
	header->esun |= cpu_to_be32(FIELD_PREP(UETH_ESUN_CLASS, skb->priority));

	/*
	 * A merged packet stays UDP, even if the configuration has changed since. An engine takes
	 * only raw frames.
	 */
	if (skb_is_gso(skb) || (sends_udp(endpoint) && !ueth_is_engine_address(skb->data)))
		ueth_udp_encapsulate(skb);
	else if (skb->priority)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), skb->priority << VLAN_PRIO_SHIFT);
}

static bool fits_mtu(const struct sk_buff *skb, unsigned int mtu)
{
	return skb_is_gso(skb) ? skb_gso_validate_network_len(skb, mtu) :
				 skb->len <= ETH_HLEN + mtu;
}

static bool wire_transmit(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	struct ueth_binding *binding = binding_of(endpoint, port);
	int result;

	if (!binding || !ueth_has_carrier(binding->dev) ||
	    skb_cow_head(skb, UETH_UDP_EXTRA + binding->dev->needed_headroom))
		goto drop;
	wire_finish_headers(endpoint, skb);
	if (!fits_mtu(skb, READ_ONCE(binding->dev->mtu)))
		goto drop;

	skb->dev = binding->dev;
	skb_set_owner_w(skb, binding->socket->sk);
	result = dev_queue_xmit(skb);
	return !net_xmit_eval(result);

drop:
	kfree_skb(skb);
	return false;
}

const struct ueth_wire_ops ueth_device_wire = {
	.now = wire_now,
	.arm = wire_arm,
	.carrier = wire_carrier,
	.transmit = wire_transmit,
	.has_room = wire_has_room,
	.merge = wire_merge,
};

/* What follows the TPID of a signal's tag. */
struct signal_tag {
	__be16 signal;
	__be16 protocol;
};

static bool wire_is_ours(const struct sk_buff *skb)
{
	const struct signal_tag *tag;
	struct signal_tag buffer;

	if (skb->protocol != htons(UETH_SIGNAL_TPID))
		return skb->protocol == htons(UETH_ETHERTYPE) || ueth_udp_is_ours(skb);
	tag = skb_header_pointer(skb, 0, sizeof(buffer), &buffer);
	return tag && tag->protocol == htons(UETH_ETHERTYPE) && !skb_is_gso(skb);
}

/* Brings a frame into the shape that rx.c expects. Returns the reason to refuse it, or zero. */
static enum ualink_counter wire_unwrap(struct sk_buff *skb)
{
	/* VLAN 0 carries only a priority. The switch takes off the vPod's own tag. */
	if (skb_vlan_tag_present(skb) && skb_vlan_tag_get_id(skb))
		return UALINK_CNT_RX_WRONG_DESTINATION;
	if ((skb_has_frag_list(skb) && skb_linearize(skb)) ||
	    !pskb_may_pull(skb, min_t(unsigned int, skb->len, UETH_UDP_EXTRA + UETH_LINEAR_LEN)))
		return UALINK_CNT_NO_MEMORY;

	*ueth_frame_signal(skb) = 0;
	if (skb->protocol == htons(UETH_SIGNAL_TPID)) {
		*ueth_frame_signal(skb) = be16_to_cpu(((struct signal_tag *)skb->data)->signal);
		__skb_pull(skb, sizeof(struct signal_tag));
	}
	return skb->protocol == htons(ETH_P_IP) ? ueth_udp_decapsulate(skb) : 0;
}

/* Makes the linear part ours to write. Returns NULL, and frees the packet, if memory is short. */
static struct sk_buff *wire_unshare(struct sk_buff *skb)
{
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NULL;
	/* After a virtual device, it still counts against its sender's queue. */
	skb_orphan(skb);
	if (!skb_cloned(skb))
		return skb;
	if (skb_unclone(skb, GFP_ATOMIC | __GFP_NOWARN)) {
		kfree_skb(skb);
		return NULL;
	}
	skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
	return skb;
}

/* A port accepts both encapsulations, so that a domain can change from one to the other. */
rx_handler_result_t ueth_wire_receive(struct sk_buff **pskb)
{
	struct sk_buff *skb = *pskb, *next;
	struct ueth_binding *binding = rcu_dereference(skb->dev->rx_handler_data);
	struct ueth_endpoint *endpoint = &binding->adapter->endpoint;
	enum ualink_counter reason;

	if (!wire_is_ours(skb))
		return RX_HANDLER_PASS;

	skb = wire_unshare(skb);
	if (skb && skb_is_gso(skb))
		skb = ueth_udp_split(skb);
	if (!skb)
		ueth_count_refusal(endpoint, binding->port, UALINK_CNT_NO_MEMORY);

	skb_list_walk_safe(skb, skb, next) {
		skb_mark_not_on_list(skb);
		reason = wire_unwrap(skb);
		if (reason) {
			ueth_count_refusal(endpoint, binding->port, reason);
			kfree_skb(skb);
		} else if (ueth_is_engine_address(eth_hdr(skb)->h_source)) {
			ueth_reduce_rx_frame(&binding->adapter->engines, binding->port, skb);
		} else if (ueth_is_engine_address(eth_hdr(skb)->h_dest)) {
			/* Another member's query, which a switch without an engine has flooded. */
			consume_skb(skb);
		} else {
			ueth_rx_frame(endpoint, binding->port, skb);
		}
	}
	return RX_HANDLER_CONSUMED;
}

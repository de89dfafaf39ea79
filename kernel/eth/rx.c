// SPDX-License-Identifier: GPL-2.0-only
/*
 * The first steps of every incoming frame: the checks that keep vPods apart,
 * and decryption.
 */

#include <linux/etherdevice.h>

#include "dispatch.h"
#include "key.h"
#include "rx.h"
#include "stats.h"
#include "trace.h"

static bool is_address(const u8 *address, u16 plane, u16 id)
{
	u8 expected[ETH_ALEN];

	ueth_address(expected, plane, id);
	return ether_addr_equal_unaligned(address, expected);
}

/* Returns the reason to refuse a frame, or zero. This is the target's half of isolation. */
static enum ualink_counter rx_check_route(const struct ualink_config *config, unsigned int port,
					  const struct sk_buff *skb)
{
	const struct ualink_port_config *ours = &config->ports[port];
	const struct ueth_header *header = ueth_header(skb);
	u16 source;

	if (!ours->used || be16_to_cpu(header->destination) != config->id ||
	    !is_address(eth_hdr(skb)->h_dest, ours->plane, config->id))
		return UALINK_CNT_RX_WRONG_DESTINATION;

	source = be16_to_cpu(header->source);
	if (source >= UALINK_MAX_ACCELS || source == config->id ||
	    !is_address(eth_hdr(skb)->h_source, ours->plane, source))
		return UALINK_CNT_RX_BAD_SOURCE;
	if (!config->vpod || be32_to_cpu(header->vpod) != config->vpod)
		return UALINK_CNT_RX_WRONG_VPOD;
	if (!test_bit(source, config->members))
		return UALINK_CNT_RX_NOT_MEMBER;
	return config->encrypted && !ueth_is_encrypted(skb) ? UALINK_CNT_RX_NOT_ENCRYPTED : 0;
}

static enum ualink_counter rx_check_frame(struct ueth_endpoint *endpoint,
					  const struct ualink_config *config, unsigned int port,
					  const struct sk_buff *skb)
{
	enum ualink_counter reason = ueth_frame_verify(skb, config->encrypted);
	const struct ueth_header *header = ueth_header(skb);

	if (reason == UALINK_CNT_RX_UNSUPPORTED && header->version &&
	    header->version < UETH_VERSION && !rx_check_route(config, port, skb))
		ualink_report_peer_version(endpoint->accel, be16_to_cpu(header->source), true);
	return reason ?: rx_check_route(config, port, skb);
}

/* Counts a checked frame. With a @reason to refuse it, frees it and returns false. */
bool ueth_rx_admit(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb,
		   enum ualink_counter reason)
{
	if (reason) {
		ueth_count_refusal(endpoint, port, reason);
		kfree_skb(skb);
		return false;
	}
	ualink_count(endpoint->accel, port, UALINK_CNT_RX_FRAMES, 1);
	ualink_count(endpoint->accel, port, UALINK_CNT_RX_BYTES, ETH_HLEN + skb->len);
	return true;
}

static void rx_finish(struct ueth_endpoint *endpoint, unsigned int port,
		      struct sk_buff *skb, enum ualink_counter reason)
{
	if (!ueth_rx_admit(endpoint, port, skb, reason))
		return;
	trace_ualink_eth_receive(port, skb);
	ualink_report_peer_version(endpoint->accel, be16_to_cpu(ueth_header(skb)->source), false);
	if (!ueth_dispatch(endpoint, port, skb))
		consume_skb(skb);
}

/**
 * ueth_rx_frame() - check, decrypt and handle a received frame
 * @endpoint: the accelerator's endpoint
 * @port: the port's index
 * @skb: an unshared frame, which is consumed; its first UETH_LINEAR_LEN bytes are linear
 *
 * Context: Bottom halves must be off.
 */
void ueth_rx_frame(struct ueth_endpoint *endpoint, unsigned int port, struct sk_buff *skb)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	enum ualink_counter reason = rx_check_frame(endpoint, config, port, skb);
	struct ueth_key *key;

	if (!reason && config->encrypted) {
		key = ueth_key_in_slot(endpoint, config, ueth_header(skb)->key_slot);
		if (!key) {
			reason = UALINK_CNT_RX_NO_KEY;
		} else if (ueth_key_is_derived(key, skb) && ualink_gcm_usable()) {
			reason = ueth_key_decrypt(key, skb);
		} else {
			if (ueth_key_defer(key, port, skb))
				return;
			reason = UALINK_CNT_RX_KEY_BACKLOG;
		}
	}
	rx_finish(endpoint, port, skb, reason);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_rx_frame);

/* Consumes a deferred frame, which is now decrypted unless @reason refuses it. */
static void rx_finish_deferred(struct ueth_endpoint *endpoint, const struct ueth_key *key,
			       struct sk_buff *skb, enum ualink_counter reason)
{
	const struct ualink_config *config = rcu_dereference_bh(endpoint->config);
	unsigned int port = *ueth_frame_port(skb);

	/* The configuration may have changed while it waited. */
	if (key != ueth_key_in_slot(endpoint, config, ueth_header(skb)->key_slot))
		reason = UALINK_CNT_RX_NO_KEY;
	rx_finish(endpoint, port, skb, reason ?: rx_check_route(config, port, skb));
}

static void rx_decrypt_deferred(struct ueth_key *key, struct sk_buff *skb)
{
	enum ualink_counter reason;

	rcu_read_lock_bh();
	if (ueth_key_is_derived(key, skb)) {
		reason = ueth_key_decrypt(key, skb);
	} else {
		rcu_read_unlock_bh();
		reason = ueth_key_try_incarnation(key, skb);
		rcu_read_lock_bh();
	}
	rx_finish_deferred(key->endpoint, key, skb, reason);
	rcu_read_unlock_bh();
}

/*
 * A key's worker. It handles only the frames that are queued at its start, so that a flood
 * cannot occupy it for ever; later frames schedule it again.
 */
void ueth_rx_deferred_work(struct work_struct *work)
{
	struct ueth_key *key = container_of(work, struct ueth_key, work);
	unsigned int count = skb_queue_len_lockless(&key->deferred);

	while (count--) {
		rx_decrypt_deferred(key, ueth_key_dequeue(key));
		cond_resched();
	}
}

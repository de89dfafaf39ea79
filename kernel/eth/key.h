/* SPDX-License-Identifier: GPL-2.0-only */
/* A vPod's key, and each sender's keys that are derived from it. */
#ifndef _UALINK_ETH_KEY_H
#define _UALINK_ETH_KEY_H

#include "endpoint.h"

/* Frames that may wait for the worker. The transport sends again those that find no room. */
#define UETH_DEFERRED_PER_SENDER	128
#define UETH_DEFERRED_PER_KEY	(8 * UETH_DEFERRED_PER_SENDER)

struct crypto_aead;
struct ueth_source;

/* A vPod's key, as one accelerator holds it. */
struct ueth_key {
	struct ueth_endpoint *endpoint;
	u32 vpod;
	u8 secret[UALINK_SECRET_BYTES];

	/* For sending. */
	struct crypto_aead *cipher;
	u64 incarnation;
	u64 first_counter;
	atomic64_t sent[UETH_LANES][UALINK_MAX_ACCELS];

	/* For receiving. Only the worker changes @sources and @spare. */
	struct ueth_source __rcu *sources[UALINK_MAX_ACCELS];
	struct ueth_source *spare;
	struct work_struct work;
	struct sk_buff_head deferred;	/* its lock guards @nr_deferred too */
	u8 nr_deferred[UALINK_MAX_ACCELS];
};

/* NULL if there is no such slot, or it is empty. */
static inline struct ueth_key *
ueth_key_in_slot(struct ueth_endpoint *endpoint, const struct ualink_config *config,
		 unsigned int slot)
{
	if (slot >= UALINK_KEY_SLOTS || READ_ONCE(endpoint->stopped))
		return NULL;
	return config->keys[slot].priv;
}

struct ueth_key *ueth_key_alloc(struct ueth_endpoint *endpoint, const struct ualink_config *config,
				const u8 *secret, struct netlink_ext_ack *extack);
void ueth_key_free(struct ueth_key *key);

/* Bottom halves must be off. Received frames must have passed rx_check_frame(). */
int ueth_key_encrypt(struct ueth_key *key, struct sk_buff *skb);
bool ueth_key_is_derived(struct ueth_key *key, const struct sk_buff *skb);
enum ualink_counter ueth_key_decrypt(struct ueth_key *key, struct sk_buff *skb);
bool ueth_key_defer(struct ueth_key *key, unsigned int port, struct sk_buff *skb);

/* For the key's worker only. */
struct sk_buff *ueth_key_dequeue(struct ueth_key *key);
enum ualink_counter ueth_key_try_incarnation(struct ueth_key *key, struct sk_buff *skb);

#endif /* _UALINK_ETH_KEY_H */

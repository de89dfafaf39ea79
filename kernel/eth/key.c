// SPDX-License-Identifier: GPL-2.0-only
/*
 * A vPod's key: our own sending state, and the derived key and replay windows of each
 * sender. Documentation/reference/encryption.md explains the scheme.
 *
 * An incarnation is the time at which a sender installed the vPod's key. Its frames
 * carry that number, and its AES key is derived from it. Setting an AES key sleeps, so
 * the first frames of a new incarnation are deferred, in a bounded queue, to a worker
 * in rx.c. The worker tries each on a spare transform, which becomes the sender's only
 * if the tag is right. Later frames are decrypted in softirq context.
 *
 * This state belongs to the key and not to the peer. A peer is freed when it leaves
 * the vPod, and its old frames must still be refused as replays if it comes back.
 */

#include <linux/netlink.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "cipher.h"
#include "key.h"
#include "replay.h"

/* Lanes run on different CPUs and overtake each other freely, so each counts for itself. */
struct ueth_source_lane {
	spinlock_t lock;		/* guards @replay */
	struct ueth_replay replay;
};

/* The latest incarnation of one sender. */
struct ueth_source {
	struct crypto_aead *cipher;
	u64 incarnation;
	struct ueth_source_lane lanes[UETH_LANES];
	struct rcu_head rcu;
};

static_assert(UETH_DEFERRED_PER_SENDER <= U8_MAX);

static u16 sender_of(const struct sk_buff *skb)
{
	return be16_to_cpu(ueth_header(skb)->source);
}

static u64 incarnation_of(const struct sk_buff *skb)
{
	return be64_to_cpu(ueth_header(skb)->incarnation);
}

static struct ueth_source *source_alloc(void)
{
	struct ueth_source *source = kzalloc(sizeof(*source), GFP_KERNEL);
	unsigned int lane;

	if (!source)
		return NULL;
	for (lane = 0; lane < UETH_LANES; lane++)
		spin_lock_init(&source->lanes[lane].lock);
	source->cipher = ueth_cipher_alloc();
	if (!IS_ERR(source->cipher))
		return source;
	kfree(source);
	return NULL;
}

/* Freeing a transform wipes its key. */
static void source_free(struct ueth_source *source)
{
	if (source)
		crypto_free_aead(source->cipher);
	kfree(source);
}

static void source_free_rcu(struct rcu_head *rcu)
{
	source_free(container_of(rcu, struct ueth_source, rcu));
}

/* Checks the tag before the counter, so that a forged counter cannot move the replay window. */
static enum ualink_counter source_decrypt(struct ueth_source *source, struct sk_buff *skb)
{
	struct ueth_source_lane *lane = &source->lanes[ueth_header(skb)->lane];
	int err = ueth_cipher_decrypt(source->cipher, skb);
	bool fresh;

	if (err)
		return err == -EBADMSG ? UALINK_CNT_RX_BAD_TAG : UALINK_CNT_NO_MEMORY;
	spin_lock(&lane->lock);
	fresh = ueth_replay_accept(&lane->replay, be64_to_cpu(ueth_header(skb)->counter));
	spin_unlock(&lane->lock);
	return fresh ? 0 : UALINK_CNT_RX_REPLAYED;
}

/**
 * ueth_key_encrypt() - give a frame its incarnation and counter, encrypt it and append the tag
 * @key: the key
 * @skb: a complete frame, with its key slot set
 *
 * Context: Bottom halves must be off.
 * Return: 0, or a negative errno.
 */
int ueth_key_encrypt(struct ueth_key *key, struct sk_buff *skb)
{
	struct ueth_header *header = ueth_header(skb);
	u64 sent = atomic64_fetch_inc(&key->sent[header->lane][be16_to_cpu(header->destination)]);

	header->incarnation = cpu_to_be64(key->incarnation);
	header->counter = cpu_to_be64(key->first_counter + sent);
	return ueth_cipher_encrypt(key->cipher, skb);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_key_encrypt);

/*
 * Whether ueth_key_decrypt() can decrypt or refuse the frame without deriving a key. Once
 * true for a frame it stays true, because a sender's incarnation only rises.
 */
bool ueth_key_is_derived(struct ueth_key *key, const struct sk_buff *skb)
{
	const struct ueth_source *source = rcu_dereference_bh(key->sources[sender_of(skb)]);

	return source && incarnation_of(skb) <= source->incarnation;
}

/* Returns the reason to refuse the frame, or zero. */
enum ualink_counter ueth_key_decrypt(struct ueth_key *key, struct sk_buff *skb)
{
	struct ueth_source *source = rcu_dereference_bh(key->sources[sender_of(skb)]);

	if (incarnation_of(skb) != source->incarnation)
		return UALINK_CNT_RX_OLD_INCARNATION;
	return source_decrypt(source, skb);
}

/**
 * ueth_key_defer() - queue a frame until the worker has derived its sender's key
 * @key: the key
 * @port: the port that it arrived on
 * @skb: the frame
 *
 * A sender with no frame in the queue always gets a place, so that others cannot lock it
 * out.
 *
 * Context: Bottom halves must be off.
 * Return: True if the frame was taken, false if the queue is full.
 */
bool ueth_key_defer(struct ueth_key *key, unsigned int port, struct sk_buff *skb)
{
	u8 *nr_deferred = &key->nr_deferred[sender_of(skb)];
	bool fits;

	/* Hold no socket and no pointer to the device while the frame waits. */
	skb_orphan(skb);
	skb->dev = NULL;
	*ueth_frame_port(skb) = port;

	spin_lock(&key->deferred.lock);
	fits = !*nr_deferred ||
	       (*nr_deferred < UETH_DEFERRED_PER_SENDER &&
		skb_queue_len(&key->deferred) < UETH_DEFERRED_PER_KEY);
	if (fits) {
		++*nr_deferred;
		__skb_queue_tail(&key->deferred, skb);
	}
	spin_unlock(&key->deferred.lock);

	if (fits)
		schedule_work(&key->work);
	return fits;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_key_defer);

struct sk_buff *ueth_key_dequeue(struct ueth_key *key)
{
	struct sk_buff *skb;

	spin_lock_bh(&key->deferred.lock);
	skb = __skb_dequeue(&key->deferred);
	key->nr_deferred[sender_of(skb)]--;
	spin_unlock_bh(&key->deferred.lock);
	return skb;
}

/*
 * Derives the key of the frame's incarnation, and decrypts the frame. If the tag is right,
 * that becomes the sender's current key. Returns the reason to refuse the frame, or zero.
 */
enum ualink_counter ueth_key_try_incarnation(struct ueth_key *key, struct sk_buff *skb)
{
	struct ueth_source *source = key->spare ?: source_alloc();
	enum ualink_counter reason;

	key->spare = source;
	if (!source || ueth_cipher_derive(source->cipher, key->secret, key->vpod, sender_of(skb),
					  incarnation_of(skb)))
		return UALINK_CNT_NO_MEMORY;
	source->incarnation = incarnation_of(skb);

	local_bh_disable();
	reason = source_decrypt(source, skb);
	local_bh_enable();
	if (reason)
		return reason;

	source = rcu_replace_pointer(key->sources[sender_of(skb)], source, true);
	if (source)
		call_rcu(&source->rcu, source_free_rcu);
	key->spare = source_alloc();
	return 0;
}

/*
 * An incarnation is the wall-clock time, so later ones are higher. If the clock ever
 * repeats a value, as it might across a reboot, the random first counter still keeps the
 * nonces distinct.
 */
static int key_start_incarnation(struct ueth_key *key, u16 id, struct netlink_ext_ack *extack)
{
	struct crypto_aead *cipher;

	if (wait_for_random_bytes())
		return -EINTR;
	key->incarnation = ktime_get_real_ns();
	key->first_counter = get_random_u64() >> 1;

	cipher = ueth_cipher_alloc();
	if (IS_ERR(cipher)) {
		NL_SET_ERR_MSG(extack, "Cannot set up gcm(aes); check that the gcm module loads");
		return PTR_ERR(cipher);
	}
	key->cipher = cipher;
	return ueth_cipher_derive(cipher, key->secret, key->vpod, id, key->incarnation);
}

struct ueth_key *ueth_key_alloc(struct ueth_endpoint *endpoint, const struct ualink_config *config,
				const u8 *secret, struct netlink_ext_ack *extack)
{
	struct ueth_key *key = kvzalloc(sizeof(*key), GFP_KERNEL);
	int err;

	if (!key)
		return ERR_PTR(-ENOMEM);
	key->endpoint = endpoint;
	key->vpod = config->vpod;
	memcpy(key->secret, secret, sizeof(key->secret));
	skb_queue_head_init(&key->deferred);

	err = key_start_incarnation(key, config->id, extack);
	if (!err) {
		key->spare = source_alloc();
		if (key->spare)
			return key;
		err = -ENOMEM;
	}
	ueth_key_free(key);
	return ERR_PTR(err);
}

/* No frame may be able to find the key any more, and its worker must be idle. */
void ueth_key_free(struct ueth_key *key)
{
	unsigned int id;

	/* Wait for source_free_rcu() of the sources that were replaced. */
	rcu_barrier();
	for (id = 0; id < UALINK_MAX_ACCELS; id++)
		source_free(rcu_dereference_protected(key->sources[id], true));
	source_free(key->spare);
	if (key->cipher)
		crypto_free_aead(key->cipher);
	kvfree_sensitive(key, sizeof(*key));
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * AES-256-GCM of a frame, and the derivation of a sender's key.
 * See Documentation/reference/encryption.md.
 */

#include <crypto/aes.h>
#include <crypto/blake2s.h>
#include <crypto/gcm.h>
#include <linux/local_lock.h>
#include <linux/percpu.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "cipher.h"

#define KDF_LABEL	"ualink_eth frame key"
#define REQUEST_SIZE	SZ_2K
#define ASSOCIATED_LEN	(sizeof(struct ueth_header) - offsetof(struct ueth_header, version))

/* The counter mode of NIST SP 800-108, of which one round is enough. */
struct kdf_input {
	__be32 round;
	char label[sizeof(KDF_LABEL)];
	__be32 vpod;
	__be16 sender;
	__be64 incarnation;
	__be32 bits;
} __packed;

/* A sender has one counter for each lane and destination, so both are part of the nonce. */
struct nonce {
	__be16 lane;
	__be16 destination;
	__be64 counter;
} __packed;

static_assert(sizeof(struct nonce) == GCM_AES_IV_SIZE);

/*
 * Preallocated, so that no frame needs an allocation. GCM points scatterlists into its
 * request, so the request itself can be neither on the stack nor in per-CPU memory.
 */
struct scratch {
	local_lock_t lock;		/* on PREEMPT_RT, bottom halves can be preempted */
	struct aead_request *request;
	struct scatterlist sg[MAX_SKB_FRAGS + 1];
};

static DEFINE_PER_CPU(struct scratch, scratches) = { .lock = INIT_LOCAL_LOCK(lock) };

void ueth_ciphers_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		kfree_sensitive(per_cpu(scratches, cpu).request);
}

int __init ueth_ciphers_init(void)
{
	struct aead_request *request;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		request = kzalloc_node(REQUEST_SIZE, GFP_KERNEL, cpu_to_node(cpu));
		if (!request) {
			ueth_ciphers_exit();
			return -ENOMEM;
		}
		per_cpu(scratches, cpu).request = request;
	}
	return 0;
}

/**
 * ueth_cipher_alloc() - allocate a synchronous transform, with no key yet
 *
 * Return: The transform, or an ERR_PTR().
 */
struct crypto_aead *ueth_cipher_alloc(void)
{
	struct crypto_aead *cipher = ualink_alloc_gcm();
	int err = -EOVERFLOW;

	if (IS_ERR(cipher))
		return cipher;
	if (sizeof(struct aead_request) + crypto_aead_reqsize(cipher) <= REQUEST_SIZE)
		err = crypto_aead_setauthsize(cipher, UETH_TAG_LEN);
	if (!err)
		return cipher;
	crypto_free_aead(cipher);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_cipher_alloc);

/* Derives the key of one sender's incarnation, and sets it in @cipher, which must be idle. */
int ueth_cipher_derive(struct crypto_aead *cipher, const u8 *secret, u32 vpod, u16 sender,
		       u64 incarnation)
{
	u8 key[AES_KEYSIZE_256];
	const struct kdf_input input = {
		.round = cpu_to_be32(1),
		.label = KDF_LABEL,
		.vpod = cpu_to_be32(vpod),
		.sender = cpu_to_be16(sender),
		.incarnation = cpu_to_be64(incarnation),
		.bits = cpu_to_be32(sizeof(key) * BITS_PER_BYTE),
	};
	int err;

	blake2s(secret, UALINK_SECRET_BYTES, (const u8 *)&input, sizeof(input), key, sizeof(key));
	err = crypto_aead_setkey(cipher, key, sizeof(key));
	memzero_explicit(key, sizeof(key));
	return err;
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_cipher_derive);

static int cipher_run(struct scratch *scratch, struct crypto_aead *cipher, struct sk_buff *skb,
		      bool encrypt)
{
	struct aead_request *request = scratch->request;
	struct ueth_header *header = ueth_header(skb);
	unsigned int length = ueth_body_length(skb);
	struct nonce nonce = {
		.lane = cpu_to_be16(header->lane),
		.destination = header->destination,
		.counter = header->counter,
	};
	int err;

	sg_init_table(scratch->sg, skb_shinfo(skb)->nr_frags + 1);
	err = skb_to_sgvec(skb, scratch->sg, offsetof(struct ueth_header, version),
			   ASSOCIATED_LEN + length + UETH_TAG_LEN);
	if (err < 0)
		return err;
	aead_request_set_tfm(request, cipher);
	aead_request_set_callback(request, 0, NULL, NULL);
	aead_request_set_ad(request, ASSOCIATED_LEN);
	aead_request_set_crypt(request, scratch->sg, scratch->sg,
			       length + (encrypt ? 0 : UETH_TAG_LEN), (u8 *)&nonce);
	return encrypt ? crypto_aead_encrypt(request) : crypto_aead_decrypt(request);
}

static int cipher_crypt_frame(struct crypto_aead *cipher, struct sk_buff *skb, bool encrypt)
{
	int err;

	lockdep_assert_in_softirq();
	local_lock(&scratches.lock);
	err = cipher_run(this_cpu_ptr(&scratches), cipher, skb, encrypt);
	local_unlock(&scratches.lock);
	return err;
}

/* Appends the tag. */
int ueth_cipher_encrypt(struct crypto_aead *cipher, struct sk_buff *skb)
{
	__skb_put(skb, UETH_TAG_LEN);
	return cipher_crypt_frame(cipher, skb, true);
}

/**
 * ueth_cipher_decrypt() - check a frame's tag, and decrypt its body in place
 * @cipher: a transform with the sender's key
 * @skb: the frame
 *
 * Context: Bottom halves must be off.
 * Return: 0, or a negative errno: -EBADMSG for a wrong tag, which leaves the body garbage.
 */
int ueth_cipher_decrypt(struct crypto_aead *cipher, struct sk_buff *skb)
{
	/* A packet socket may have yet to read this frame, and must not see it decrypted. */
	if ((skb_cloned(skb) || skb_has_shared_frag(skb)) && skb_linearize_cow(skb))
		return -ENOMEM;
	return cipher_crypt_frame(cipher, skb, false);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_cipher_decrypt);

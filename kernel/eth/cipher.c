// SPDX-License-Identifier: GPL-2.0-only
/*
 * AES-256-GCM of a frame, and the derivation of a sender's key.
 * See Documentation/reference/encryption.md.
 */

#include <crypto/aes.h>
#include <crypto/blake2s.h>
#include <crypto/gcm.h>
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

/* A sender has one counter for each destination, so the destination is part of the nonce. */
struct nonce {
	__be16 zero;
	__be16 destination;
	__be64 counter;
} __packed;

static_assert(sizeof(struct nonce) == GCM_AES_IV_SIZE);

/*
 * Preallocated, so that no frame needs an allocation. GCM points scatterlists into its
 * request, so the request itself can be neither on the stack nor in per-CPU memory.
 */
static DEFINE_PER_CPU(struct aead_request *, requests);

void ueth_ciphers_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		kfree_sensitive(per_cpu(requests, cpu));
}

int __init ueth_ciphers_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(requests, cpu) = kzalloc_node(REQUEST_SIZE, GFP_KERNEL, cpu_to_node(cpu));
		if (!per_cpu(requests, cpu)) {
			ueth_ciphers_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

/* A synchronous transform with no key yet, or an ERR_PTR(). */
struct crypto_aead *ueth_cipher_alloc(void)
{
	struct crypto_aead *cipher = crypto_alloc_aead("gcm(aes)", 0, CRYPTO_ALG_ASYNC);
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

	blake2s(key, (const u8 *)&input, secret, sizeof(key), sizeof(input), UALINK_SECRET_BYTES);
	err = crypto_aead_setkey(cipher, key, sizeof(key));
	memzero_explicit(key, sizeof(key));
	return err;
}

static int cipher_crypt_frame(struct crypto_aead *cipher, struct sk_buff *skb, bool encrypt)
{
	struct aead_request *request = this_cpu_read(requests);
	struct ueth_header *header = ueth_header(skb);
	struct nonce nonce = { .destination = header->destination, .counter = header->counter };
	unsigned int length = ueth_body_length(skb);
	struct scatterlist sg;

	lockdep_assert_in_softirq();
	sg_init_one(&sg, &header->version, ASSOCIATED_LEN + length + UETH_TAG_LEN);
	aead_request_set_tfm(request, cipher);
	aead_request_set_callback(request, 0, NULL, NULL);
	aead_request_set_ad(request, ASSOCIATED_LEN);
	aead_request_set_crypt(request, &sg, &sg, length + (encrypt ? 0 : UETH_TAG_LEN),
			       (u8 *)&nonce);
	return encrypt ? crypto_aead_encrypt(request) : crypto_aead_decrypt(request);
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
	int err = skb_unclone(skb, GFP_ATOMIC | __GFP_NOWARN);

	return err ?: cipher_crypt_frame(cipher, skb, false);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_cipher_decrypt);

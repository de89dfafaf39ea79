/* SPDX-License-Identifier: GPL-2.0-only */
/* AES-256-GCM of frames. */
#ifndef _UALINK_ETH_CIPHER_H
#define _UALINK_ETH_CIPHER_H

#include <crypto/aead.h>

#include "frame.h"

int ueth_ciphers_init(void);
void ueth_ciphers_exit(void);

/* These sleep. */
struct crypto_aead *ueth_cipher_alloc(void);
int ueth_cipher_derive(struct crypto_aead *cipher, const u8 *secret, u32 vpod, u16 sender,
		       u64 incarnation);

/*
 * Both work in place, on a frame whose header is complete. Bottom halves must be off,
 * and ualink_gcm_usable() true, as it always is outside an interrupt.
 */
int ueth_cipher_encrypt(struct crypto_aead *cipher, struct sk_buff *skb);
int ueth_cipher_decrypt(struct crypto_aead *cipher, struct sk_buff *skb);

#endif /* _UALINK_ETH_CIPHER_H */

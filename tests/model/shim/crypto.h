// SPDX-License-Identifier: Apache-2.0
// The kernel's CRC-32C, and its AES-GCM and BLAKE2s on OpenSSL.
#pragma once

#include "tests/model/shim/base.h"

#define AES_KEYSIZE_256 32
#define GCM_AES_IV_SIZE 12

u32 crc32c(u32 crc, const void* data, size_t length);
void blake2s(const u8* key, size_t key_length, const u8* in, size_t in_length, u8* out,
             size_t out_length);

struct scatterlist {
  u8* data;
  unsigned int length;
};
#define sg_init_table(sg, count) ((void)0)

// Works in place only, with a tag of 16 bytes.
struct crypto_aead;
struct aead_request {
  struct crypto_aead* cipher;
  struct scatterlist* sg;
  unsigned int associated, length;
  const u8* nonce;
};

struct crypto_aead* ualink_alloc_gcm(void);
void crypto_free_aead(struct crypto_aead* cipher);
int crypto_aead_setkey(struct crypto_aead* cipher, const u8* key, unsigned int length);
int crypto_aead_encrypt(struct aead_request* request);
int crypto_aead_decrypt(struct aead_request* request);

#define ualink_gcm_usable() true
#define crypto_aead_reqsize(cipher) 0
#define crypto_aead_setauthsize(cipher, size) ((size) == 16 ? 0 : -EINVAL)
#define aead_request_set_callback(request, ...) ((void)0)
#define aead_request_set_tfm(request, to) ((request)->cipher = (to))
#define aead_request_set_ad(request, to) ((request)->associated = (to))
#define aead_request_set_crypt(request, from, to, bytes, iv) \
  ((request)->sg = (to), (request)->length = (bytes), (request)->nonce = (iv))

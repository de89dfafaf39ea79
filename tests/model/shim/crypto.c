// SPDX-License-Identifier: Apache-2.0
#include <openssl/evp.h>

#include "tests/model/shim/kernel.h"

enum { kTagBytes = 16 };

void blake2s(const u8* key, size_t key_length, const u8* in, size_t in_length, u8* out,
             size_t out_length) {
  if (!EVP_Q_mac(NULL, "BLAKE2SMAC", NULL, NULL, NULL, key, key_length, in, in_length, out,
                 out_length, NULL)) {
    abort();
  }
}

struct crypto_aead* ualink_alloc_gcm(void) { return (struct crypto_aead*)EVP_CIPHER_CTX_new(); }

void crypto_free_aead(struct crypto_aead* cipher) { EVP_CIPHER_CTX_free((EVP_CIPHER_CTX*)cipher); }

int crypto_aead_setkey(struct crypto_aead* cipher, const u8* key, unsigned int length) {
  return EVP_EncryptInit((EVP_CIPHER_CTX*)cipher, EVP_aes_256_gcm(), key, NULL) ? 0 : -EINVAL;
}

// Takes up to *length bytes off the front of the list, and says how many.
static u8* take(struct scatterlist** sg, int* length) {
  if ((*sg)->length == 0) ++*sg;
  *length = min(*length, (int)(*sg)->length);
  (*sg)->length -= *length;
  return ((*sg)->data += *length) - *length;
}

static void update(EVP_CIPHER_CTX* context, struct scatterlist** sg, int left, bool associated) {
  for (int length, written; (length = left) > 0; left -= length) {
    u8* data = take(sg, &length);
    EVP_CipherUpdate(context, associated ? NULL : data, &written, data, length);
  }
}

static int run(struct aead_request* request, bool encrypt) {
  EVP_CIPHER_CTX* context = (EVP_CIPHER_CTX*)request->cipher;
  struct scatterlist* sg = request->sg;
  u8 tag[kTagBytes];
  int length = 0;

  EVP_CipherInit_ex(context, NULL, NULL, NULL, request->nonce, encrypt);
  update(context, &sg, request->associated, true);
  update(context, &sg, request->length - (encrypt ? 0 : kTagBytes), false);
  if (encrypt) {
    EVP_CipherFinal_ex(context, tag, &length);
    return EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kTagBytes, sg->data) ? 0 : -EINVAL;
  }
  for (int done = 0; (length = kTagBytes - done) > 0; done += length) {
    const u8* part = take(&sg, &length);
    memcpy(tag + done, part, length);
  }
  EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kTagBytes, tag);
  return EVP_CipherFinal_ex(context, tag, &length) ? 0 : -EBADMSG;
}

int crypto_aead_encrypt(struct aead_request* request) { return run(request, true); }

int crypto_aead_decrypt(struct aead_request* request) { return run(request, false); }

// SPDX-License-Identifier: Apache-2.0
#include "tests/datapath/frame.h"

#include <openssl/evp.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace ualink {
namespace {

constexpr int kTagBytes = 16;

constexpr std::array<uint32_t, 256> kCrcTable = [] {
  std::array<uint32_t, 256> table = {};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    table[byte] = crc;
  }
  return table;
}();

std::array<uint8_t, 32> Derive(const std::string& secret, uint64_t vpod, uint64_t sender,
                               uint64_t incarnation) {
  Frame input;
  input.Append(4, 1);
  for (const char letter : "ualink_eth frame key") input.Append(1, static_cast<uint8_t>(letter));
  input.Append(4, vpod);
  input.Append(2, sender);
  input.Append(8, incarnation);
  input.Append(4, 256);
  std::array<uint8_t, 32> key = {};
  if (!EVP_Q_mac(nullptr, "BLAKE2SMAC", nullptr, nullptr, nullptr, secret.data(), secret.size(),
                 input.bytes.data(), input.bytes.size(), key.data(), key.size(), nullptr)) {
    throw std::runtime_error("cannot derive a key from this secret");
  }
  return key;
}

}  // namespace

uint64_t Frame::Get(size_t offset, size_t width) const {
  uint64_t value = 0;
  for (size_t at = offset; at < offset + width; ++at) value = value << 8 | bytes.at(at);
  return value;
}

void Frame::Put(size_t offset, size_t width, uint64_t value) {
  for (; width > 0; value >>= 8) bytes.at(offset + --width) = static_cast<uint8_t>(value);
}

void Frame::Append(size_t width, uint64_t value) {
  bytes.resize(bytes.size() + width);
  Put(bytes.size() - width, width, value);
}

void Frame::Seal() {
  bytes.resize(kBody + body_length());
  uint32_t crc = ~0U;
  for (size_t at = kVersion; at < bytes.size(); ++at) {
    crc = crc >> 8 ^ kCrcTable[(crc ^ bytes[at]) & 0xff];
  }
  Append(4, __builtin_bswap32(~crc));
}

FrameCipher::FrameCipher(std::string secret)
    : secret_(std::move(secret)), context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {}

void FrameCipher::Encrypt(Frame& frame) {
  frame.bytes.at(Frame::kFlags) |= Frame::kEncrypted;
  if (!Run(frame, true)) throw std::runtime_error("cannot encrypt");
}

std::optional<Frame> FrameCipher::Decrypt(Frame frame) {
  if (!Run(frame, false)) return std::nullopt;
  return frame;
}

bool FrameCipher::Run(Frame& frame, bool encrypt) {
  EVP_CIPHER_CTX* context = context_.get();
  const std::tuple sender(frame.Get(Frame::kVpod, 4), frame.Get(Frame::kSource, 2),
                          frame.Get(Frame::kIncarnation, 8));
  if (std::exchange(derived_for_, sender) != sender) {
    const auto& [vpod, id, incarnation] = sender;
    EVP_CipherInit(context, EVP_aes_256_gcm(), Derive(secret_, vpod, id, incarnation).data(),
                   nullptr, encrypt);
  }

  Frame nonce;
  nonce.Append(2, frame.Get(Frame::kFlags + 1, 1) >> 4);  // the lane
  nonce.Append(2, frame.Get(Frame::kDestination, 2));
  nonce.Append(8, frame.Get(Frame::kCounter, 8));
  const int length = static_cast<int>(frame.body_length());
  frame.bytes.resize(Frame::kBody + length + kTagBytes);
  uint8_t* body = &frame.bytes[Frame::kBody];
  int written = 0;
  return EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, nonce.bytes.data(), encrypt) &&
         EVP_CipherUpdate(context, nullptr, &written, &frame.bytes[Frame::kVersion],
                          Frame::kBody - Frame::kVersion) &&
         EVP_CipherUpdate(context, body, &written, body, length) &&
         (encrypt ||
          EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kTagBytes, body + length)) &&
         EVP_CipherFinal_ex(context, body + length, &written) &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kTagBytes, body + length));
}

}  // namespace ualink

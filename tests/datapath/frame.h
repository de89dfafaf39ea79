// SPDX-License-Identifier: Apache-2.0
// A second implementation of the documented frame format and its encryption, so that the tests
// notice where the driver departs from the documents.
#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace ualink {

struct Frame {
  enum Type : uint8_t { kImport = 1, kImportReply, kRequest, kProbe, kAck, kReset };
  static constexpr size_t kVersion = 18;
  static constexpr size_t kType = 19;
  static constexpr size_t kFlags = 20;
  static constexpr size_t kLane = 21;  // the high four bits
  static constexpr size_t kLength = 22;
  static constexpr size_t kSource = 24;
  static constexpr size_t kDestination = 26;
  static constexpr size_t kVpod = 28;
  static constexpr size_t kIncarnation = 32;
  static constexpr size_t kCounter = 40;
  static constexpr size_t kBody = 48;
  static constexpr size_t kFloor = kBody + 8;
  static constexpr size_t kSequence = kBody + 16;
  static constexpr size_t kStamp = kBody + 24;
  static constexpr size_t kFirstMap = kBody + 40;
  static constexpr size_t kWindowRecord = kBody + 40;
  static constexpr size_t kFirstTransaction = kWindowRecord + 24;
  static constexpr uint8_t kEncrypted = 2;

  uint8_t type() const { return bytes[kType]; }
  size_t body_length() const { return Get(kLength, 2); }
  uint64_t Get(size_t offset, size_t width) const;
  void Put(size_t offset, size_t width, uint64_t value);
  void Append(size_t width, uint64_t value);
  // Makes the CRC fit again.
  void Seal();

  int from = 0;  // on a tap: 0 for `a`, 1 for `b`
  std::vector<uint8_t> bytes;
};

// What a holder of a vPod's secret can do, with OpenSSL.
class FrameCipher {
 public:
  explicit FrameCipher(std::string secret);

  // Under the incarnation and the counter in its header.
  void Encrypt(Frame& frame);
  // The frame with its body in the clear; nothing if the tag is wrong.
  std::optional<Frame> Decrypt(Frame frame);

 private:
  bool Run(Frame& frame, bool encrypt);

  std::string secret_;
  std::optional<std::tuple<uint64_t, uint64_t, uint64_t>> derived_for_;
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_;
};

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
#include "tests/model/native.h"

#include <linux/ualink.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>
#include <ctime>
#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tests/model/host.h"

extern "C" uint32_t crc32c(uint32_t crc, const void* data, size_t length);

namespace ualink::model {
namespace {

constexpr size_t kStoreBytes = 64 << 10;
constexpr size_t kDepth = 16;
constexpr size_t kFrameBytes = 8192;

std::chrono::nanoseconds ReadClock(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// What is stored, and where to, in pages as a program's would be.
struct alignas(4096) Memory {
  std::array<uint8_t, kDepth * kStoreBytes> source, window;
};

// `pass` copies the whole source to the window.
double Measure(Memory& memory, std::chrono::nanoseconds duration,
               const std::function<void()>& pass) {
  for (size_t at = 0; at < memory.source.size(); ++at) memory.source[at] = at % 251;
  pass();
  memory.window.fill(0);

  const std::chrono::nanoseconds start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  std::chrono::duration<double> spent{};
  double bytes = 0;
  while (spent < duration) {
    for (int count = 0; count < 16; ++count, bytes += sizeof(memory.source)) pass();
    spent = ReadClock(CLOCK_THREAD_CPUTIME_ID) - start;
  }
  if (memory.window != memory.source) throw std::runtime_error("the window has the wrong bytes");
  return bytes / spent.count();
}

// Host 0 stores to host 1, over one port that passes frames on in order.
class Loopback {
 public:
  Loopback(Memory& memory, bool encrypted) {
    for (uint16_t id = 0; id < 2; ++id) {
      const model_settings settings = {
          id, 2, 1, encrypted, memory.window.data(), memory.window.size()};
      hosts_[id] = model_host_create(&settings, &wire_);
      model_set_mtu(hosts_[id], 0, 9000);
    }
    queue_ = model_queue_create(hosts_[0], 1, 0, kDepth, &Loopback::Complete, this);
    while (!model_queue_import(queue_)) DeliverAll();
    for (size_t slot = 0; slot < kDepth; ++slot) {
      ops_[slot] = {.opcode = UALINK_OP_STORE,
                    .offset = slot * kStoreBytes,
                    .length = kStoreBytes,
                    .buffer = &memory.source[slot * kStoreBytes]};
    }
  }

  Loopback(const Loopback&) = delete;

  ~Loopback() {
    for (model_host* host : hosts_) model_host_destroy(host);
  }

  void StoreAll() {
    stored_ = 0;
    model_queue_submit(queue_, ops_.data(), ops_.size());
    DeliverAll();
    if (stored_ != kDepth) throw std::runtime_error("a store failed or stalled");
  }

 private:
  static void Complete(void* self, const model_op* op) {
    static_cast<Loopback*>(self)->stored_ += op->status == UALINK_STATUS_OK ? 1 : 0;
  }

  void DeliverAll() {
    for (; !frames_.empty(); frames_.pop_front()) {
      model_receive(hosts_[model_frame_describe(frames_.front()).destination], 0, frames_.front());
    }
  }

  // Nothing is lost, so no timer has to fire.
  const model_wire wire_ = {
      .self = this,
      .now = [](void*) -> uint64_t { return ReadClock(CLOCK_MONOTONIC).count(); },
      .arm = [](void*, ueth_lane*, uint64_t) {},
      .has_room = [](void*, unsigned) { return true; },
      .transmit = [](void* self, unsigned,
                     sk_buff* frame) { static_cast<Loopback*>(self)->frames_.push_back(frame); }};
  std::array<model_host*, 2> hosts_ = {};
  model_queue* queue_ = nullptr;
  std::array<model_op, kDepth> ops_ = {};
  std::deque<sk_buff*> frames_;
  size_t stored_ = 0;
};

// Encrypts a frame in place, and decrypts it again.
bool SealAndOpen(EVP_CIPHER_CTX* context, uint8_t* frame) {
  const uint8_t nonce[12] = {};
  uint8_t tag[16];
  int length = 0;
  return EVP_EncryptInit_ex(context, nullptr, nullptr, nullptr, nonce) &&
         EVP_EncryptUpdate(context, frame, &length, frame, kFrameBytes) &&
         EVP_EncryptFinal_ex(context, tag, &length) &&
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, sizeof(tag), tag) &&
         EVP_DecryptInit_ex(context, nullptr, nullptr, nullptr, nonce) &&
         EVP_DecryptUpdate(context, frame, &length, frame, kFrameBytes) &&
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, sizeof(tag), tag) &&
         EVP_DecryptFinal_ex(context, tag, &length);
}

bool SumAndCheck(const uint8_t* frame) {
  const uint32_t sent = crc32c(~0U, frame, kFrameBytes);
  return crc32c(~0U, frame, kFrameBytes) == sent;
}

}  // namespace

double TransportBytesPerSecond(bool encrypted, std::chrono::nanoseconds duration) {
  const auto memory = std::make_unique<Memory>();
  Loopback loopback(*memory, encrypted);
  return Measure(*memory, duration, [&] { loopback.StoreAll(); });
}

double BareLoopBytesPerSecond(bool encrypted, std::chrono::nanoseconds duration) {
  const auto memory = std::make_unique<Memory>();
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context(EVP_CIPHER_CTX_new(),
                                                                           EVP_CIPHER_CTX_free);
  const uint8_t key[32] = {};
  EVP_EncryptInit(context.get(), EVP_aes_256_gcm(), key, nullptr);
  // The compiler must not know the length, or it would copy in a way of its own.
  std::vector<uint8_t> frame(kFrameBytes);
  const volatile size_t length = kFrameBytes;
  return Measure(*memory, duration, [&] {
    for (size_t at = 0; at < memory->source.size(); at += kFrameBytes) {
      std::memcpy(frame.data(), &memory->source[at], length);
      if (!(encrypted ? SealAndOpen(context.get(), frame.data()) : SumAndCheck(frame.data()))) {
        throw std::runtime_error("a frame failed its check");
      }
      std::memcpy(&memory->window[at], frame.data(), length);
    }
  });
}

}  // namespace ualink::model

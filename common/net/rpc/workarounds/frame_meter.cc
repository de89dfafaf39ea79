// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/workarounds/frame_meter.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::rpc {
namespace {

// RFC 9113: length (3 bytes), type, flags, stream (4 bytes).
constexpr size_t kFrameHeaderBytes = 9;
constexpr char kData = 0;
constexpr char kHeaders = 1;
constexpr char kResetStream = 3;
constexpr char kSettings = 4;
constexpr char kContinuation = 9;
constexpr char kAcknowledgement = 1;
constexpr char kEndOfHeaders = 4;
constexpr char kPadded = 8;
constexpr uint32_t kStreamMask = 0x7fff'ffff;
// gRPC's: whether it is compressed, and its length (4 bytes).
constexpr size_t kMessagePrefixBytes = 5;
// Charged for each unfinished message, so that many tiny ones are bounded too.
constexpr size_t kBytesOfAnEntry = 256;
constexpr size_t kMaxHeaderBlockBytes = 64 << 10;
constexpr size_t kMaxEarlyStreams = 256;

uint32_t BigEndian(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

std::string_view Consume(std::string_view& bytes, size_t most) {
  const std::string_view taken = bytes.substr(0, most);
  bytes.remove_prefix(taken.size());
  return taken;
}

}  // namespace

absl::StatusOr<size_t> FrameMeter::Take(std::string_view bytes) {
  size_t count = 0;
  while (!bytes.empty()) {
    if (left_ > 0) {
      const std::string_view payload = Consume(bytes, left_);
      left_ -= payload.size();
      if (is_data_) RETURN_IF_ERROR(TakeData(payload, count));
      continue;
    }
    header_ += Consume(bytes, kFrameHeaderBytes - header_.size());
    if (header_.size() < kFrameHeaderBytes) break;
    ++count;
    RETURN_IF_ERROR(BeginFrame());
    header_.clear();
  }
  return count;
}

absl::Status FrameMeter::BeginFrame() {
  const std::string_view header = header_;
  left_ = BigEndian(header.substr(0, 3));
  is_data_ = header[3] == kData;
  stream_ = BigEndian(header.substr(5)) & kStreamMask;
  if (header[3] == kResetStream) Forget(stream_);
  if (header[3] == kSettings && (header[4] & kAcknowledgement) != 0) settings_acknowledged_ = true;
  if (header[3] == kHeaders && !settings_acknowledged_ &&
      ++streams_before_ack_ > kMaxEarlyStreams) {
    return absl::ResourceExhaustedError("it starts calls, and never acknowledges the settings");
  }
  if (header[3] == kHeaders || header[3] == kContinuation) {
    if ((header_block_bytes_ += left_) > kMaxHeaderBlockBytes) {
      return absl::ResourceExhaustedError(
          fmt::format("it sends over {} bytes of headers in one call", kMaxHeaderBlockBytes));
    }
    if ((header[4] & kEndOfHeaders) != 0) header_block_bytes_ = 0;
  }
  if (is_data_ && (header[4] & kPadded) != 0) {
    return absl::InvalidArgumentError("it pads its data, which gRPC does not take");
  }
  return absl::OkStatus();
}

absl::Status FrameMeter::TakeData(std::string_view data, size_t& messages) {
  while (!data.empty()) {
    Message& message = unfinished_[stream_];
    if (message.prefix.size() < kMessagePrefixBytes) {
      if (message.prefix.empty()) ++messages;
      message.prefix += Consume(data, kMessagePrefixBytes - message.prefix.size());
      if (message.prefix[0] != 0 && !allows_compression_) {
        return absl::InvalidArgumentError("it compresses a message; have it send them as they are");
      }
      message.missing = BigEndian(std::string_view(message.prefix).substr(1));
    } else {
      const size_t size = Consume(data, message.missing).size();
      message.missing -= size;
      message.received += size;
      unfinished_bytes_ += size;
    }
    if (unfinished_bytes_ + unfinished_.size() * kBytesOfAnEntry > max_unfinished_) {
      return absl::ResourceExhaustedError(
          fmt::format("it has sent over {} bytes of unfinished messages; have it send smaller ones",
                      max_unfinished_));
    }
    if (message.prefix.size() == kMessagePrefixBytes && message.missing == 0) Forget(stream_);
  }
  return absl::OkStatus();
}

void FrameMeter::Forget(uint32_t stream) {
  if (const auto entry = unfinished_.extract(stream)) unfinished_bytes_ -= entry.mapped().received;
}

}  // namespace ualink::rpc

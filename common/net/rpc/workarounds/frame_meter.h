// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ualink::rpc {

// Follows the HTTP/2 frames that a client sends, to bound the memory that gRPC would spend on
// unfinished messages, headers and streams. See README.md.
class FrameMeter {
 public:
  FrameMeter(size_t max_unfinished_bytes, bool allows_compression)
      : max_unfinished_(max_unfinished_bytes), allows_compression_(allows_compression) {}

  // Takes the next bytes, cut anywhere. Gives how many frames and messages begin in them, or the
  // reason to end the connection.
  absl::StatusOr<size_t> Take(std::string_view bytes);

 private:
  struct Message {
    std::string prefix;
    size_t received = 0;
    size_t missing = 0;
  };

  absl::Status BeginFrame();
  absl::Status TakeData(std::string_view data, size_t& messages);
  void Forget(uint32_t stream);

  const size_t max_unfinished_;
  const bool allows_compression_;
  std::string header_;
  // Of the frame in progress. At first that is the client's preface.
  size_t left_ = 24;
  bool is_data_ = false;
  uint32_t stream_ = 0;
  size_t header_block_bytes_ = 0;
  bool settings_acknowledged_ = false;
  size_t streams_before_ack_ = 0;
  std::map<uint32_t, Message> unfinished_;
  size_t unfinished_bytes_ = 0;
};

}  // namespace ualink::rpc

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <openssl/crypto.h>

#include <stdexcept>
#include <string>

namespace ualink {

// Abseil has one, but no form of it that both Debian 12 and 13 take without a warning.
inline std::string FromHex(const std::string& hex) {
  std::string bytes(hex.size() / 2, '\0');
  if (!OPENSSL_hexstr2buf_ex(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), nullptr,
                             hex.c_str(), '\0')) {
    throw std::invalid_argument("not pairs of hexadecimal digits: " + hex);
  }
  return bytes;
}

}  // namespace ualink

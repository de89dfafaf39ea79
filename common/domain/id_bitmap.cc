// SPDX-License-Identifier: Apache-2.0
#include "common/domain/id_bitmap.h"

#include <algorithm>

namespace ualink {

IdBitmap BitmapFromBytes(std::string_view bytes) {
  IdBitmap bitmap;
  for (size_t id = 0; id < std::min(bitmap.size(), bytes.size() * 8); ++id) {
    bitmap[id] = (bytes[id / 8] >> (id % 8) & 1) != 0;
  }
  return bitmap;
}

std::string BitmapToBytes(const IdBitmap& bitmap) {
  std::string bytes(kMaxAccelerators / 8, '\0');
  for (size_t id = 0; id < bitmap.size(); ++id) {
    if (bitmap[id]) bytes[id / 8] = static_cast<char>(bytes[id / 8] | 1 << (id % 8));
  }
  return bytes;
}

std::vector<uint32_t> IdsOf(const IdBitmap& bitmap) {
  std::vector<uint32_t> ids;
  for (uint32_t id = 0; id < bitmap.size(); ++id) {
    if (bitmap[id]) ids.push_back(id);
  }
  return ids;
}

}  // namespace ualink

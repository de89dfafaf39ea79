// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "common/domain/ids.h"

namespace ualink {

using IdBitmap = std::bitset<kMaxAccelerators>;

// The drivers and the node protocol lay a bitmap out alike. Bytes past the last ID are ignored.
IdBitmap BitmapFromBytes(std::string_view bytes);
std::string BitmapToBytes(const IdBitmap& bitmap);

// Ascending.
std::vector<uint32_t> IdsOf(const IdBitmap& bitmap);

}  // namespace ualink

// SPDX-License-Identifier: Apache-2.0
//
// Locations to and from the bytes of a gnmi.Path, without the message in between.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/net/gnmi/schema.h"

namespace ualink::oc {

void PackPath(const Location& location, std::string& bytes);

// Follows the path down from `from`. This knows only the usual form: names of the schema, with all
// their keys, each short, and no origin or target. Nothing means that the caller has to parse it.
std::optional<Location> UnpackPath(Location from, std::string_view bytes);

}  // namespace ualink::oc

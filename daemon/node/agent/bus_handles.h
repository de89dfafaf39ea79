// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <systemd/sd-bus.h>

#include <memory>

namespace ualink {

struct BusDeleter {
  // Without a flush, which would wait for a bus that hangs.
  void operator()(sd_bus* bus) const { sd_bus_close_unref(bus); }
  void operator()(sd_bus_slot* slot) const { sd_bus_slot_unref(slot); }
};

using BusConnection = std::unique_ptr<sd_bus, BusDeleter>;
// An object, a match or a call lasts as long as its slot.
using BusSlot = std::unique_ptr<sd_bus_slot, BusDeleter>;

}  // namespace ualink

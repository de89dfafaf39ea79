// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/bus_objects.h"

#include "common/base/text.h"
#include "daemon/node/agent/agent_part.h"

namespace ualink {
namespace {

int Append(sd_bus_message* reply, bool value) {
  return sd_bus_message_append(reply, "b", int{value});
}
int Append(sd_bus_message* reply, int32_t value) {
  return sd_bus_message_append(reply, "i", value);
}
int Append(sd_bus_message* reply, uint32_t value) {
  return sd_bus_message_append(reply, "u", value);
}
// D-Bus takes only valid UTF-8.
int Append(sd_bus_message* reply, const std::string& text) {
  return sd_bus_message_append(reply, "s", Printable(text).c_str());
}
int Append(sd_bus_message* reply, const std::vector<std::string>& texts) {
  int result = sd_bus_message_open_container(reply, 'a', "s");
  for (const std::string& text : texts) {
    if (result >= 0) result = Append(reply, text);
  }
  return result < 0 ? result : sd_bus_message_close_container(reply);
}

int Get(sd_bus* /*bus*/, const char* /*path*/, const char* /*interface*/, const char* name,
        sd_bus_message* reply, void* properties, sd_bus_error* /*error*/) {
  return std::visit([&](const auto& value) { return Append(reply, value); },
                    static_cast<BusProperties*>(properties)->at(name));
}

constexpr uint64_t kSignalled = SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE;

const sd_bus_vtable kNodeTable[] = {
    SD_BUS_VTABLE_START(0),
    SD_BUS_PROPERTY("Name", "s", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Domain", "s", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Slot", "u", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Connected", "b", Get, 0, kSignalled),
    SD_BUS_PROPERTY("DriverVersion", "s", Get, 0, kSignalled),
    SD_BUS_PROPERTY("InstalledDriverVersion", "s", Get, 0, kSignalled),
    SD_BUS_VTABLE_END,
};

const sd_bus_vtable kAcceleratorTable[] = {
    SD_BUS_VTABLE_START(0),
    SD_BUS_PROPERTY("Guid", "s", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Id", "i", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Vpod", "s", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Health", "s", Get, 0, kSignalled),
    SD_BUS_PROPERTY("Ports", "u", Get, 0, kSignalled),
    SD_BUS_PROPERTY("PortsUp", "u", Get, 0, kSignalled),
    SD_BUS_PROPERTY("PortsDown", "as", Get, 0, kSignalled),
    SD_BUS_PROPERTY("OpenWindows", "u", Get, 0, kSignalled),
    SD_BUS_VTABLE_END,
};

const char* InterfaceAt(const std::string& path) {
  return path == kBusRoot ? "org.ualink.Node1" : "org.ualink.Node1.Accelerator";
}

std::string Health(bool configured, uint32_t up, uint32_t ports) {
  if (up == 0) return "down";
  if (!configured) return "unconfigured";
  return up == ports ? "healthy" : "degraded";
}

BusProperties Describe(const node::v1::Accelerator& accelerator) {
  std::vector<std::string> down;
  for (const node::v1::Port& port : accelerator.ports()) {
    if (!port.carrier()) down.push_back(port.name());
  }
  const auto ports = static_cast<uint32_t>(accelerator.ports_size());
  const uint32_t up = ports - static_cast<uint32_t>(down.size());
  const bool configured = accelerator.has_config();
  const node::v1::AcceleratorConfig& config = accelerator.config();
  return {{"Guid", accelerator.guid()},
          {"Id", configured ? static_cast<int32_t>(config.accelerator_id()) : -1},
          {"Vpod", VpodNameOf(accelerator)},
          {"Health", Health(configured, up, ports)},
          {"Ports", ports},
          {"PortsUp", up},
          {"PortsDown", down},
          {"OpenWindows", accelerator.open_windows()}};
}

}  // namespace

BusTree DescribeOnBus(const node::v1::Hello& state, bool connected) {
  const auto version = [&](const std::string& component) {
    const auto found = state.versions().find(component);
    return found != state.versions().end() ? found->second : std::string();
  };
  BusTree tree;
  tree[kBusRoot] = {{"Name", state.name()},
                    {"Domain", state.domain()},
                    {"Slot", state.slot()},
                    {"Connected", connected},
                    {"DriverVersion", version("driver")},
                    {"InstalledDriverVersion", version("driver-installed")}};
  for (const node::v1::Accelerator& accelerator : state.accelerators()) {
    tree[fmt::format("{}/accelerator/{}", kBusRoot, accelerator.index())] = Describe(accelerator);
  }
  return tree;
}

// The sd-bus calls below fail only with the connection, which its owner notices.
BusObjects::BusObjects(sd_bus* bus) : bus_(bus) {
  sd_bus_slot* slot = nullptr;
  sd_bus_add_object_manager(bus_, &slot, kBusRoot);
  manager_.reset(slot);
}

void BusObjects::Show(const BusTree& tree) {
  std::erase_if(objects_, [&](const auto& object) {
    if (tree.contains(object.first)) return false;
    sd_bus_emit_object_removed(bus_, object.first.c_str());
    return true;
  });
  for (const auto& [path, properties] : tree) {
    if (objects_.contains(path)) {
      Update(path, properties);
    } else {
      Add(path, properties);
    }
  }
}

void BusObjects::Add(const std::string& path, const BusProperties& properties) {
  Object& object = objects_[path];
  object.properties = properties;
  sd_bus_slot* slot = nullptr;
  sd_bus_add_object_vtable(bus_, &slot, path.c_str(), InterfaceAt(path),
                           path == kBusRoot ? kNodeTable : kAcceleratorTable, &object.properties);
  object.slot.reset(slot);
  if (path != kBusRoot) sd_bus_emit_object_added(bus_, path.c_str());
}

void BusObjects::Update(const std::string& path, const BusProperties& properties) {
  const BusProperties before = std::exchange(objects_.at(path).properties, properties);
  std::vector<char*> changed;
  for (const auto& [name, value] : properties) {
    if (before.at(name) != value) changed.push_back(const_cast<char*>(name.c_str()));
  }
  if (changed.empty()) return;
  changed.push_back(nullptr);
  sd_bus_emit_properties_changed_strv(bus_, path.c_str(), InterfaceAt(path), changed.data());
}

}  // namespace ualink

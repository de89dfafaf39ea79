# SPDX-License-Identifier: Apache-2.0
"""An OpenConfig switch below its gNMI server. Values are held by leaf and by the keys above it."""

import threading

from makers import (
    ENTRY,
    ENTRY_PORT,
    INSTANCE,
    LANE,
    LEAVES,
    MODULE,
    PART,
    PORT,
    SWITCHED,
    VLAN,
    is_under,
)

# The models do not say what becomes of a port with no VLAN. This is what most switches do.
DEFAULT_VLAN = 1


class Invalid(Exception):
    pass


class Switch:
    def __init__(self, maker):
        self.maker = maker
        self.leaves = {p for p in LEAVES if not any(is_under(p, top) for top in maker.lacks)}
        self.changed = threading.Condition()
        self.version = 0
        self.ports = [maker.port_name.format(n) for n in range(1, 5)]
        self.instance = maker.instance
        self.once_configured = set()  # Ports.
        self.woken = set()  # Ports.
        self.config = {
            (f"{INSTANCE}/config/type", (self.instance,)): "oc-ni-types:DEFAULT_INSTANCE",
            (f"{INSTANCE}/config/type", ("management",)): "oc-ni-types:L3VRF",
            (f"{INSTANCE}/fdb/config/mac-learning", (self.instance,)): True,
            **self.vlan(DEFAULT_VLAN, name="default"),
            **{(f"{PORT}/config/mtu", (port,)): 9014 for port in self.ports},
        }
        self.state = {
            ("system/state/hostname", ()): "tray1-sw0",
            ("system/state/software-version", ()): "scripted",
            ("system/state/boot-time", ()): 1_700_000_000_000_000_000,
            ("lldp/state/chassis-id", ()): "aa:bb",
        }
        for port in self.ports:
            self.show(PORT, [port], {"oper-status": "UP", "counters/in-pkts": 0})
        self.add_hardware()

    def show(self, holder, keys, values):
        self.state |= {(f"{holder}/state/{name}", tuple(keys)): v for name, v in values.items()}

    def add_hardware(self):
        """The first two ports share a module, and the others have none."""
        chassis = {"type": "oc-platform-types:CHASSIS", "serial-no": "SW-1", "part-no": "SW-P"}
        self.show(PART, ["Chassis"], chassis)
        for name, degrees in [("Inlet", 28.0), ("ASIC", 61.5)]:
            sensor = {"type": "oc-platform-types:SENSOR", "temperature/instant": degrees}
            self.show(PART, [name], sensor)
        module = {"type": "oc-platform-types:TRANSCEIVER", "temperature/instant": 70.5}
        self.show(PART, ["Cage1"], module)
        self.show(MODULE, ["Cage1"], {"serial-no": "MOD-1   ", "vendor-part": "MOD-P"})
        counts = {"fec-corrected-bits": 900, "fec-uncorrectable-blocks": 3}
        self.show(MODULE, ["Cage1"], counts | {"pre-fec-ber/instant": 2.5e-7})
        for lane, power in enumerate([-1.5, -2.5, -7.25, -3.0]):
            powers = {"input-power/instant": power, "output-power/instant": 1.0 + lane}
            self.show(LANE, ["Cage1", str(lane)], powers)
        for port, lanes in zip(self.ports, [[0, 1], [2, 3]]):
            self.show(PORT, [port], {"transceiver": "Cage1", "physical-channel": lanes})
        counts = {"counters/fec-corrected-blocks": 700, "counters/fec-uncorrectable-blocks": 2}
        self.show(f"{PORT}/ethernet", self.ports[:1], counts)

    def vlan(self, number, **values) -> dict:
        keys = (self.instance, str(number))
        return {(f"{VLAN}/config/{k}", keys): v for k, v in (values | {"vlan-id": number}).items()}

    def announce(self):
        with self.changed:
            self.version += 1
            self.changed.notify_all()

    def view(self) -> dict:
        """What a client may read. As YANG has it, state shows the defaults that are in use."""
        with self.changed:
            applied = {
                (f"{VLAN}/config/status", keys): "ACTIVE"
                for path, keys in self.config
                if path == f"{VLAN}/config/vlan-id"
            }
            for port in self.ports:
                if not self.is_trunk(self.config, port):
                    applied[f"{SWITCHED}/config/interface-mode", (port,)] = "ACCESS"
                    applied[f"{SWITCHED}/config/access-vlan", (port,)] = DEFAULT_VLAN
            applied |= {at: v for at, v in self.config.items() if self.takes_effect(v)}
            state = {(p.replace("/config/", "/state/"), k): v for (p, k), v in applied.items()}
            for keys in self.addresses():
                state[f"{ENTRY}/state/entry-type", keys] = "STATIC"
            values = self.config | state | self.state
        return {at: value for at, value in values.items() if at[0] in self.leaves}

    def takes_effect(self, value) -> bool:
        return self.maker.suspends or value != "SUSPENDED"

    def is_suspended(self, config, vlan) -> bool:
        status = config.get((f"{VLAN}/config/status", (self.instance, str(vlan))))
        return self.maker.suspends and status == "SUSPENDED"

    @staticmethod
    def is_trunk(config, port) -> bool:
        return config.get((f"{SWITCHED}/config/interface-mode", (port,))) == "TRUNK"

    def commit(self, config: dict):
        """Drops the leaves whose `when` is false, and refuses what refers to nothing."""
        for path, keys in list(config):
            if not is_under(path, SWITCHED):
                continue
            if keys[0] not in self.ports:
                raise Invalid(f"there is no port {keys[0]}")
            trunk = self.is_trunk(config, keys[0])
            if path.endswith("access-vlan" if trunk else ("trunk-vlans", "native-vlan")):
                del config[path, keys]
        names = [value for at, value in config.items() if at[0] == f"{VLAN}/config/name"]
        for (path, keys), value in config.items():
            if is_under(path, INSTANCE) and (f"{INSTANCE}/config/type", keys[:1]) not in config:
                raise Invalid(f"there is no instance {keys[0]}")
            if path == f"{VLAN}/config/vlan-id" and self.maker.needs_vlan_names:
                if names.count(config.get((f"{VLAN}/config/name", keys))) != 1:
                    raise Invalid(f"VLAN {value} has no name of its own")
            elif path.endswith(("/access-vlan", "/config/vlan")):
                if (f"{VLAN}/config/vlan-id", (self.instance, str(value))) not in config:
                    raise Invalid(f"VLAN {value} does not exist")
        self.once_configured |= {keys[0] for path, keys in config if is_under(path, SWITCHED)}
        for (path, keys), vlan in self.config.items():
            if path.endswith("/access-vlan") and self.is_suspended(self.config, vlan):
                self.woken |= set() if self.is_suspended(config, vlan) else {keys[0]}
        self.config = config
        self.announce()

    def addresses(self) -> dict:
        leaf = f"{ENTRY_PORT}/config/interface"
        return {keys: port for (path, keys), port in self.config.items() if path == leaf}

    def active_vlans(self, port) -> list:
        def leaf(name, default):
            return self.config.get((f"{SWITCHED}/config/{name}", (port,)), default)

        trunk = self.is_trunk(self.config, port)
        vlans = leaf("trunk-vlans", []) if trunk else [leaf("access-vlan", DEFAULT_VLAN)]
        return [vlan for vlan in vlans if not self.is_suspended(self.config, vlan)]

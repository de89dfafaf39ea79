# SPDX-License-Identifier: Apache-2.0
"""A SONiC switch below its gNMI server: the databases, the updater that checks and writes
CONFIG_DB, and the daemons that carry changes on to the ASIC some time later."""

import copy
import threading
import time

VLANS = "ASIC_STATE:SAI_OBJECT_TYPE_VLAN"
MEMBERS = "ASIC_STATE:SAI_OBJECT_TYPE_VLAN_MEMBER"
BRIDGE_PORTS = "ASIC_STATE:SAI_OBJECT_TYPE_BRIDGE_PORT"
COUNTER_NAMES = [
    f"SAI_PORT_STAT_IF_{way}_{what}"
    for way in ("IN", "OUT")
    for what in ("OCTETS", "UCAST_PKTS", "NON_UCAST_PKTS", "ERRORS", "DISCARDS")
]
LAG_SECONDS = 0.03


class Refusal(Exception):
    pass


def patched(config: dict, path: list, value) -> dict:
    """One operation of a JSON patch: a removal if `value` is None, and else an `add`."""
    config = parent = copy.deepcopy(config)
    for name in path[:-1]:
        if name not in parent:
            raise Refusal(f"the patch adds to {name}, which is not there")
        parent = parent[name]
    if value is None:
        parent.pop(path[-1], None)
    else:
        parent[path[-1]] = value
    return config


def keys_changed(before: dict, after: dict) -> int:
    tables = [(before.get(name, {}), after.get(name, {})) for name in before | after]
    return sum(old.get(key) != new.get(key) for old, new in tables for key in old | new)


def why_invalid(config: dict) -> str:
    """The rules of the YANG models that a fabric manager can break; check-yang compares them."""
    for key in config.get("VLAN_MEMBER", {}):
        vlan, port = key.split("|")
        if vlan not in config.get("VLAN", {}) or port not in config["PORT"]:
            return f"{port} cannot join, or {vlan} does not exist"
        if port in config.get("INTERFACE", {}):
            return f"{port} is a router interface"
    untagged = [
        key.split("|")[1]
        for key, fields in config.get("VLAN_MEMBER", {}).items()
        if fields.get("tagging_mode") == "untagged"
    ]
    return "a port is untagged in two VLANs" if len(untagged) != len(set(untagged)) else ""


class Databases:
    """Each table maps keys to fields. One that is a single hash has the key ""."""

    def __init__(self, hostname: str, chassis: str, port_count: int, seconds_per_key: float):
        self.lock = threading.RLock()
        self.frozen = False
        self.lag = max(LAG_SECONDS, seconds_per_key / 4)
        self.native = {f"swp{n + 1}": f"Ethernet{8 * n}" for n in range(port_count)}
        self.alias = {name: alias for alias, name in self.native.items()}
        self.objects = {name: f"oid:0x10000000000{n:02x}" for n, name in enumerate(self.alias)}
        ports = {
            name: {"alias": alias, "lanes": name[8:], "speed": "200000", "mtu": "9000"}
            for name, alias in self.alias.items()
        }
        signals = {"PortConfigDone": {"count": str(port_count)}, "PortInitDone": {"lanes": "0"}}
        running = {name: fields | {"oper_status": "up"} for name, fields in ports.items()}
        self.tables = {
            "CONFIG_DB": {"DEVICE_METADATA": {"localhost": {"hostname": hostname}}, "PORT": ports},
            "APPL_DB": {
                "PORT_TABLE": running | signals,
                "LLDP_LOC_CHASSIS": {"": {"lldp_loc_chassis_id": chassis}},
                "SWITCH_TABLE": {"switch": {"fdb_aging_time": "600"}},
            },
            "STATE_DB": {"FDB_TABLE": {}},
            "ASIC_DB": {VLANS: {"oid:0x26000000000001": {}}},
            "COUNTERS_DB": {
                "COUNTERS_PORT_NAME_MAP": {"": self.objects},
                "COUNTERS": {o: dict.fromkeys(COUNTER_NAMES, "0") for o in self.objects.values()},
            },
        }
        self.members = {}  # In the ASIC: from the VLAN's number and the port to the tagging mode.
        self.add_hardware()
        self.can_save = True
        self.save()
        threading.Thread(target=self.follow, daemon=True).start()

    def add_hardware(self):
        """The first two ports share a module, and the others have none."""
        self.table("STATE_DB", "CHASSIS_INFO")["chassis 1"] = {"serial": "SW-1", "model": "SW-P"}
        for name, degrees in [("Inlet", "28.0"), ("ASIC", "61.5"), ("PSU", "N/A")]:
            self.table("STATE_DB", "TEMPERATURE_INFO")[name] = {"temperature": degrees}
        sensors = {"temperature": "70.5"}
        for lane, power in enumerate(["-1.5", "-2.5", "-7.25", "-3.0"] + ["N/A"] * 4, 1):
            sensors[f"rx{lane}power"] = power
            sensors[f"tx{lane}power"] = f"{lane}.0" if lane <= 4 else "N/A"
        for subport, port in enumerate(["Ethernet0", "Ethernet8"], 1):
            self.table("APPL_DB", "PORT_TABLE")[port] |= {"index": "1", "subport": str(subport)}
            module = {"serial": "MOD-1   ", "model": "MOD-P"}
            self.table("STATE_DB", "TRANSCEIVER_INFO")[port] = module
            self.table("STATE_DB", "TRANSCEIVER_DOM_SENSOR")[port] = sensors
        counts = {"CORRECTABLE_FRAMES": 700, "NOT_CORRECTABLE_FRAMES": 2, "CORRECTED_BITS": 900}
        counters = self.table("COUNTERS_DB", "COUNTERS")[self.objects["Ethernet0"]]
        counters |= {f"SAI_PORT_STAT_IF_IN_FEC_{name}": str(n) for name, n in counts.items()}

    def save(self):
        if not self.can_save:
            raise Refusal("no space left on device")
        self.saved = copy.deepcopy(self.tables["CONFIG_DB"])

    def table(self, database: str, name: str) -> dict:
        return self.tables[database].setdefault(name, {})

    def static_addresses(self) -> dict:
        held = self.tables["STATE_DB"]["FDB_TABLE"]
        return {key: entry["port"] for key, entry in held.items() if entry["type"] == "static"}

    def configured_members(self, config=None) -> dict:
        return {
            (int(key.split("|")[0][4:]), key.split("|")[1]): fields["tagging_mode"]
            for key, fields in (config or self.tables["CONFIG_DB"]).get("VLAN_MEMBER", {}).items()
        }

    def follow(self):
        while True:
            time.sleep(self.lag)
            with self.lock:
                if not self.frozen and self.tables["ASIC_DB"]:
                    self.program_members()
                    self.program_addresses()

    def program_members(self):
        wanted = self.configured_members()
        # A change of tagging is ignored, and a static address keeps its port in the bridge.
        static = self.static_addresses().items()
        pinned = {(int(key.split(":")[0][4:]), port) for key, port in static}
        self.members = wanted | {
            member: mode for member, mode in self.members.items() if member in pinned | set(wanted)
        }
        chip = self.tables["ASIC_DB"] = {VLANS: {"oid:0x26000000000001": {}}}
        for vlan, port in self.members:
            vlan_object, bridge_port = f"oid:0x2600000000{vlan:04x}", f"oid:0x3a{port[8:]}"
            chip[VLANS][vlan_object] = {"SAI_VLAN_ATTR_VLAN_ID": str(vlan)}
            chip.setdefault(BRIDGE_PORTS, {})[bridge_port] = {
                "SAI_BRIDGE_PORT_ATTR_PORT_ID": self.objects[port]
            }
            mode = self.members[vlan, port].upper()
            chip.setdefault(MEMBERS, {})[f"oid:0x27{vlan:04x}{port[8:]}"] = {
                "SAI_VLAN_MEMBER_ATTR_VLAN_ID": vlan_object,
                "SAI_VLAN_MEMBER_ATTR_BRIDGE_PORT_ID": bridge_port,
                "SAI_VLAN_MEMBER_ATTR_VLAN_TAGGING_MODE": "SAI_VLAN_TAGGING_MODE_" + mode,
            }

    def program_addresses(self):
        held = self.tables["STATE_DB"]["FDB_TABLE"]
        for key in self.static_addresses():
            del held[key]
        for key, entry in self.table("APPL_DB", "FDB_TABLE").items():
            if (int(key.split(":")[0][4:]), entry["port"]) in self.members:
                held["Vlan" + key[4:].replace("-", ":").lower()] = dict(entry)

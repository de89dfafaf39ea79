# SPDX-License-Identifier: Apache-2.0
"""A stand-in for a community SONiC switch, with the ports swp1 and up (Ethernet0 and up).

It prints its port, then answers each line of its input, a method of Commands, with one line.
With SONIC_RECORD set, it appends each Set to that file.
"""

import argparse
import copy
import importlib
import time

from console import Console
from sonic_databases import Databases


class Commands(Console):
    def __init__(self, options):
        self.options = options
        self.databases = Databases("tray1-sw0", "aa:bb", options.ports, options.seconds_per_key)

    def start(self):
        self.service = importlib.import_module("sonic_server").Service(self.databases, self.options)
        hangs_up = [("grpc.max_connection_idle_ms", 1000)]  # SONiC waits 5 s.
        asks = self.options.user_auth == "cert"
        return self.serve(self.service.handlers(), self.options.tls, asks, hangs_up)

    def reboot(self):
        """The saved configuration comes back, and the static addresses do not."""
        self.stop()
        with self.databases.lock:
            self.databases.tables["CONFIG_DB"] = copy.deepcopy(self.databases.saved)
            self.databases.table("APPL_DB", "FDB_TABLE").clear()
            self.databases.table("STATE_DB", "FDB_TABLE").clear()
        self.start()

    def put(self, database, table, key, **fields):
        with self.databases.lock:
            self.databases.table(database, table).setdefault(key, {}).update(fields)

    def drop(self, database):
        with self.databases.lock:
            self.databases.tables[database] = {}

    def carrier(self, port, status):
        self.put("APPL_DB", "PORT_TABLE", self.databases.native[port], oper_status=status)

    def hear(self, port, chassis, far_port, name):
        heard = {"chassis_id": chassis, "port_id": far_port, "sys_name": name}
        fields = {"lldp_rem_" + field: value for field, value in heard.items()}
        self.put("APPL_DB", "LLDP_ENTRY_TABLE", self.databases.native[port], **fields)

    def member(self, port, vlan, mode):
        with self.databases.lock:
            self.put("CONFIG_DB", "VLAN", f"Vlan{vlan}", vlanid=vlan)
            key = f"Vlan{vlan}|{self.databases.native[port]}"
            self.put("CONFIG_DB", "VLAN_MEMBER", key, tagging_mode=mode)

    def route(self, port):
        self.put("CONFIG_DB", "INTERFACE", self.databases.native[port])

    def learn(self, port, vlan, mac):
        entry = {"port": self.databases.native[port], "type": "dynamic"}
        self.put("STATE_DB", "FDB_TABLE", f"Vlan{vlan}:{mac}", **entry)

    def harden(self):
        for kind in ("unicast", "multicast", "broadcast"):
            setting = {f"fdb_{kind}_miss_packet_action": "drop"}
            self.put("APPL_DB", "SWITCH_TABLE", "switch", **setting)
        for port in self.databases.alias:
            self.put("APPL_DB", "PORT_TABLE", port, learn_mode="disable")

    def freeze(self):
        self.databases.frozen = True

    def thaw(self):
        self.databases.frozen = False

    def hold(self):
        self.service.held.clear()
        self.service.released.clear()

    def await_held(self):
        assert self.service.held.wait(60)

    def release(self):
        self.service.released.set()

    def fail_half_way(self):
        self.service.fails_half_way = True

    def saving(self, outcome):
        self.databases.can_save = outcome == "works"

    def saved(self):
        members = self.databases.configured_members(self.databases.saved)
        return self._list((port, vlan) for vlan, port in members)

    def largest_set(self):
        return self.service.most_keys

    def await_second_token(self):
        deadline = time.monotonic() + 60
        while len(self.service.tokens) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def sets(self):
        return self.service.sets

    def writes(self):
        return self.service.writes

    def configured(self):
        with self.databases.lock:
            return self._list((port, vlan) for vlan, port in self.databases.configured_members())

    def forwarding(self):
        with self.databases.lock:
            addresses = self.databases.static_addresses().items()
            members = self._list((port, vlan) for vlan, port in self.databases.members)
            return members + self._list((port, key.partition(":")[2]) for key, port in addresses)

    def _list(self, pairs):
        return "".join(sorted(f"{self.databases.alias[port]} {what};" for port, what in pairs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arbitration", action="store_true")
    parser.add_argument("--no-appl-db-writes", action="store_true")
    parser.add_argument("--hide-model", action="store_true")
    parser.add_argument("--user-auth", choices=["none", "password", "jwt", "cert"], default="none")
    parser.add_argument("--client", default="", help="the common name that cert admits")
    parser.add_argument("--tls", nargs=3, metavar=("CA", "CERTIFICATE", "KEY"))
    parser.add_argument("--release", type=int, default=202411)
    parser.add_argument("--ports", type=int, default=4)
    parser.add_argument("--seconds-per-key", type=float, default=0, help="of a Set to CONFIG_DB")
    Commands(parser.parse_args()).run()


main()

# SPDX-License-Identifier: Apache-2.0
"""A stand-in for a community SONiC switch, with the ports swp1 to swp4 (Ethernet0 to Ethernet24).

It prints its port, then answers each line of its input, a method of Commands, with one line.
With SONIC_RECORD set, it appends each Set to that file.
"""

import argparse
import importlib
import os
import pathlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import protos
from databases import Databases


class Commands:
    def __init__(self, options):
        self.options = options
        self.databases = Databases("tray1-sw0", "aa:bb")
        self.port = 0

    def start(self):
        self.service = importlib.import_module("server").Service(self.databases, self.options)
        hangs_up = [("grpc.max_connection_idle_ms", 1000)]  # SONiC waits 5 s.
        self.server = grpc.server(ThreadPoolExecutor(32), self.service.handlers(), options=hangs_up)
        address = f"127.0.0.1:{self.port}"
        if self.options.tls:
            ca, certificate, key = (pathlib.Path(file).read_bytes() for file in self.options.tls)
            asks = self.options.user_auth == "cert"
            roots = ca if asks else None
            credentials = grpc.ssl_server_credentials([(key, certificate)], roots, asks)
            self.port = self.server.add_secure_port(address, credentials)
        else:
            self.port = self.server.add_insecure_port(address)
        self.server.start()
        return self.port

    def stop(self):
        self.server.stop(0).wait()

    def reboot(self):
        """The saved configuration comes back, and the static addresses do not."""
        self.stop()
        with self.databases.lock:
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
    commands = Commands(parser.parse_args())
    protos.generate("gnmi/gnmi.proto", "gnmi/gnmi_ext.proto", "sonic/sonic_jwt.proto")
    try:
        print(commands.start(), flush=True)
        for line in sys.stdin:
            name, *words = line.split()
            answer = getattr(commands, name)(*words)
            print("" if answer is None else answer, flush=True)
    except Exception:
        sys.excepthook(*sys.exc_info())
    protos.DIRECTORY.cleanup()
    # A Set that is being held would keep its thread, and so the program, alive.
    os._exit(0)


main()

# SPDX-License-Identifier: Apache-2.0
"""A scripted OpenConfig switch with four ports, which lacks what a maker's published model lacks.

It prints its port, then answers each line of its input, a method of Commands, with one line.
"""

import argparse
import dataclasses
import importlib

from console import Console
from makers import ENTRY, ENTRY_PORT, INSTANCE, MAKERS, NEIGHBOR, PORT, SWITCHED, VLAN
from openconfig_switch import Switch


class Commands(Console):
    def __init__(self, options):
        self.options = options
        maker = MAKERS[options.maker]
        self.maker = dataclasses.replace(
            maker,
            port_name=options.port_name or maker.port_name,
            instance=options.instance or maker.instance,
            lacks=maker.lacks + options.lack,
            suspends=not options.never_suspends,
        )
        self.switch = Switch(self.maker)

    def start(self):
        server = importlib.import_module("openconfig_server")
        self.service = server.Service(self.switch, self.options)
        return self.serve(self.service.handlers())

    def reset(self):
        """Becomes a new switch, which is quicker than starting another process."""
        self.stop()
        self.switch = Switch(self.maker)
        self.start()

    def port_name(self):
        return self.maker.port_name

    def show(self, *arguments):
        with self.switch.changed:
            self.switch.show(*arguments)
            self.switch.announce()

    def configure(self, values):
        with self.switch.changed:
            self.switch.commit(self.switch.config | values)

    def carrier(self, port, status):
        self.show(PORT, [port], {"oper-status": status.upper()})

    def hear(self, port, chassis, far_port, name):
        heard = {"chassis-id": chassis, "port-id": far_port, "system-name": name}
        self.show(NEIGHBOR, [port, "1"], heard)

    def learn(self, port, vlan, mac):
        keys = [self.switch.instance, mac, vlan]
        self.show(ENTRY, keys, {"entry-type": "DYNAMIC"})
        self.show(ENTRY_PORT, keys, {"interface": port})

    def trunk(self, port, *vlans):
        """Without VLANs, it carries all. Those that are new have an empty name."""
        values = {(f"{SWITCHED}/config/interface-mode", (port,)): "TRUNK"}
        for vlan in map(int, vlans):
            values.setdefault((f"{SWITCHED}/config/trunk-vlans", (port,)), []).append(vlan)
            new = self.switch.vlan(vlan, name="")
            values |= {at: value for at, value in new.items() if at not in self.switch.config}
        self.configure(values)

    def activate(self, vlan):
        self.configure({(f"{VLAN}/config/status", (self.switch.instance, vlan)): "ACTIVE"})

    def fail_half_way(self):
        self.service.fails_half_way = True

    def sets(self):
        return self.service.sets

    def writes(self):
        return self.service.writes

    def subscriptions(self):
        return self.service.subscriptions

    def learns(self):
        return self.switch.config[f"{INSTANCE}/fdb/config/mac-learning", (self.switch.instance,)]

    def vlans(self):
        config = self.switch.config.items()
        return " ".join(sorted(str(v) for at, v in config if at[0] == f"{VLAN}/config/vlan-id"))

    def default_ports(self):
        """Those that are in the default VLAN, also if nobody has ever configured them."""
        with self.switch.changed:
            return " ".join(p for p in self.switch.ports if 1 in self.switch.active_vlans(p))

    def woken_ports(self):
        """Those that were in a suspended VLAN until the very Set that made it active."""
        return " ".join(sorted(self.switch.woken))

    def forwarding(self):
        """Leaves out the ports that nobody has ever configured."""
        with self.switch.changed:
            ports = sorted(self.switch.once_configured)
            members = [f"{p} {vlan};" for p in ports for vlan in self.switch.active_vlans(p)]
            addresses = [f"{port} {keys[1]};" for keys, port in self.switch.addresses().items()]
        return "".join(members + sorted(addresses))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maker", choices=MAKERS)
    parser.add_argument("--lack", action="append", default=[], metavar="PATH", help="one more")
    parser.add_argument("--ignoring", action="store_true", help="accept what it lacks")
    parser.add_argument("--arbitration", action="store_true")
    parser.add_argument("--no-capabilities", action="store_true")
    parser.add_argument("--never-suspends", action="store_true")
    parser.add_argument("--only-sample", action="store_true")
    parser.add_argument("--least-interval", type=float, default=0.01, metavar="SECONDS")
    parser.add_argument("--streams", choices=["PROTO", "JSON_IETF"], default="PROTO")
    parser.add_argument("--port-name", metavar="FORMAT")
    parser.add_argument("--instance", metavar="NAME")
    Commands(parser.parse_args()).run()


main()

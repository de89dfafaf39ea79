# SPDX-License-Identifier: Apache-2.0
"""Racks of four nodes: real managers, on simulated devices that outlive them."""

import json
import subprocess
from pathlib import Path

from control_plane import Daemon, eventually, free_address, run
from testbed import write_rack_file  # also generates the modules below

import grpc
from ualink.fabric.v1 import fabric_pb2, fabric_pb2_grpc


class Rack:
    """With `etcd_address` it has two managers on Unix sockets. Otherwise it has one with TLS, and
    the Secret of its name has the certificate and a contexts file."""

    def __init__(self, name, settings="", etcd_address=None):
        self.name = name
        self.nodes = [f"{name}-node{slot}" for slot in range(4)]
        directory = Path(name).resolve()
        directory.mkdir()
        members = range(2 if etcd_address else 1)
        self.sockets = [f"unix:{directory}/api{i}" for i in members]
        self.values = {"name": name, "nodePrefix": f"{name}-", "managers": self.sockets}
        if etcd_address:
            rack_file = write_rack_file(name, 4)
            authority, options = [], ["--store", f"etcd://{etcd_address}/{name}", "--insecure"]
        else:
            rack_file = write_rack_file(name, 4, node_names=self.nodes)
            address, authority = free_address(), ["--ca", directory / "ca"]
            run("ualctl", "pki", "init", *authority)
            run("ualctl", "pki", "issue", "manager", "head", *authority, "--host=127.0.0.1", "--out", directory / "head")
            Path("secrets").mkdir(exist_ok=True)
            run("ualctl", "pki", "issue", "admin", "kubernetes", *authority, "--out", f"secrets/{name}")
            options = ["--state-dir", directory / "state", "--tls", directory / "head", "--listen", address]
            self.values = {"name": name, "managers": [address], "tlsSecret": name}
            run("env", f"UALCTL_CONFIG=secrets/{name}/contexts.yaml",
                "ualctl", "context", "add", name, "--server", address, "--tls", f"secrets/{name}")

        listeners = [f"unix:{directory}/nodes{i}" for i in members]
        self.devices = Daemon(f"{name}-devices", "ualsim", rack_file, *authority,
                              "--dir", directory, "--manager", ",".join(listeners),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True).process
        assert self.devices.stdout.readline() == "ready\n"
        with open(directory / "ualfmd.yaml", "a") as file:
            # On a busy host a write that is late must not make its node unsound for the next test.
            file.write("device_timeout_seconds: 120\n" + settings)
        self.managers = [
            Daemon(f"{name}-manager{i}", "ualfmd", "--config", directory / "ualfmd.yaml", *options,
                   "--name", f"head{i}", "--listen", self.sockets[i], "--node-listen", listeners[i])
            for i in members]
        quick = [("grpc.max_reconnect_backoff_ms", 200)]
        self.stubs = [fabric_pb2_grpc.FabricStub(grpc.insecure_channel(s, quick)) for s in self.sockets]
        self.ctl("status", "--wait", "--expect-accels=16", "--expect-links=48")

    def ctl(self, *arguments):
        return json.loads(run("ualctl", "--server", ",".join(self.sockets), "--timeout=120", "-o", "json", *arguments))

    def simulate(self, command):
        print(command, file=self.devices.stdin, flush=True)
        assert self.devices.stdout.readline() == "ok\n"

    def ask(self):
        """The leading manager, and its vPods by name."""

        def try_each():
            for manager, stub in zip(self.managers, self.stubs):
                try:
                    vpods = stub.ListVpods(fabric_pb2.ListVpodsRequest(), timeout=10).vpods
                    return manager, {vpod.name: vpod for vpod in vpods}
                except grpc.RpcError:
                    pass

        return eventually(try_each, f"a manager of {self.name} answers")

    def vpods(self):
        return self.ask()[1]

# SPDX-License-Identifier: Apache-2.0
"""A real ualnoded, with the manager's side of both of its streams played here."""

import itertools
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import grpc
from ualink.node.v1 import node_pb2 as pb
from ualink.telemetry.v1 import node_telemetry_pb2 as tpb

WAIT_TIMEOUT = int(os.environ.get("WAIT_TIMEOUT") or 120)
GUIDS = ["0x00000000000000a0", "0x00000000000000a1"]
# Two stations of two. Each port is cabled to the same port of the other accelerator.
PORTS = 4

_numbers = itertools.count(1)


def eventually(condition: Callable[[], Any], what: str) -> None:
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"never true: {what}")
        time.sleep(0.03)


def bitmap(ids: Iterable[int]) -> bytes:
    return sum(1 << n for n in ids).to_bytes(128, "little")


def config(own: int, vpod: int = 0, members: Iterable[int] = (), **more: Any) -> Any:
    """With a new stamp, and port P on plane 64 * P."""
    fields = {"term": 5, "generation": next(_numbers), "note": b"\x1a\x05train", **more}
    ports = [pb.PortConfig(plane=64 * port, weight=1) for port in range(PORTS)]
    return pb.AcceleratorConfig(
        accelerator_id=own, vpod_id=vpod, members=bitmap(members), ports=ports, **fields)


def keys(slot0: int, slot1: int, send: int) -> Any:
    return pb.Encryption(slot0_key=slot0, slot1_key=slot1, send_key=send)


def secret(key: int) -> bytes:
    return bytes([key]) * 32


def set_cable(port: int, state: str) -> None:
    subprocess.run(["ip", "link", "set", f"a1p{port}", state], check=True)


class Hardware(Protocol):
    """What differs between the back ends."""

    settings: str  # for ualnoded.yaml
    launcher: list[str]

    def writes(self) -> int:
        """How many have reached either accelerator, by the driver's own count."""

    def configure_as_another_manager(self, own: int, vpod: int, members: list[int]) -> None:
        """Accelerator 0, behind the agent's back."""


class Node:
    """The agent, and all that it has said in its present session."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.directory = tempfile.mkdtemp()
        self.agent: subprocess.Popen[bytes] | None = None
        with open(f"{self.directory}/node.yaml", "w") as file:
            file.write(f"domain: test\nslot: 2\nmanager: unix:{self.directory}/manager\n"
                       f"runtime_dir: {self.directory}/run\ncdi_directory: ''\n"
                       f"probe_interval_ms: 0\n{hardware.settings}")
        self.server = grpc.server(ThreadPoolExecutor(16))
        self._serve("node.v1.NodeService", self._session, pb.NodeMessage, pb.ManagerMessage)
        self._serve("telemetry.v1.NodeTelemetry", self._telemetry, tpb.NodeReport, tpb.NodeRequest)
        self.server.add_insecure_port(f"unix:{self.directory}/manager")
        self.server.start()

    def _serve(self, service: str, method: Callable, heard: Any, said: Any) -> None:
        handler = grpc.stream_stream_rpc_method_handler(
            method, heard.FromString, said.SerializeToString)
        self.server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(f"ualink.{service}", {"Session": handler})])

    @staticmethod
    def _converse(heard: Iterator, take: Callable, outbox: queue.Queue) -> Iterator:
        def listen() -> None:
            try:
                for message in heard:
                    take(message)
            except grpc.RpcError:
                pass
            outbox.put(None)

        threading.Thread(target=listen, daemon=True).start()
        return iter(outbox.get, None)

    def _session(self, heard: Iterator, _: Any) -> Iterator:
        self.orders: queue.Queue = queue.Queue()
        self.orders.put(pb.ManagerMessage(welcome=pb.Welcome(term=5)))
        return self._converse(heard, self._take_message, self.orders)

    def _telemetry(self, heard: Iterator, _: Any) -> Iterator:
        self.requests: queue.Queue | None = queue.Queue()
        self.requests.put(tpb.NodeRequest(pace=tpb.Pace(sample_interval_ms=1000)))
        return self._converse(heard, self._take_report, self.requests)

    def _take_message(self, message: Any) -> None:
        for new in [*message.hello.accelerators, *message.update.accelerators]:
            old = self.accelerators.get(new.index, new)
            ports = {port.index: port for port in [*old.ports, *new.ports]}
            merged = pb.Accelerator()
            merged.CopyFrom(new)
            del merged.ports[:]
            merged.ports.extend(ports.values())
            self.accelerators[new.index] = merged
        for guid in message.update.removed:
            del self.accelerators[GUIDS.index(guid)]
        for refusal in message.update.refusals:
            self.refusals[refusal.generation] = refusal.reason
        if message.HasField("hello"):
            self.hello = message.hello

    def _take_report(self, report: Any) -> None:
        for sample in report.samples.accelerators:
            for port in sample.ports:
                self.counters[GUIDS.index(sample.guid), port.port] = port.counters
        if report.HasField("result"):
            self.results[report.result.id] = report.result

    def start(self, *flags: str) -> None:
        """Kills the agent first, if it runs."""
        self.stop()
        self.hello: Any = None
        self.requests = None
        self.accelerators: dict[int, Any] = {}
        self.refusals: dict[int, str] = {}
        self.counters: dict[tuple[int, int], Any] = {}
        self.results: dict[int, Any] = {}
        with open(f"{self.directory}/log", "a") as log:
            command = ["ualnoded", "--config", f"{self.directory}/node.yaml", *flags]
            self.agent = subprocess.Popen(self.hardware.launcher + command, stderr=log)
        eventually(lambda: self.hello or self.agent.poll() is not None, "the agent says hello")
        assert self.hello, self.log()

    def stop(self) -> None:
        if self.agent:
            self.agent.kill()
            self.agent.wait()
        self.agent = None

    def close(self) -> None:
        self.stop()
        self.server.stop(0).wait()

    def log(self) -> str:
        with open(f"{self.directory}/log") as log:
            return log.read()

    def held(self, index: int) -> Any:
        return self.accelerators.get(index, pb.Accelerator()).config

    def send(self, index: int, wanted: Any, key: int = 0, guid: str = "") -> None:
        """With the secret of `key`, if one is named."""
        order = pb.Configure(guid=guid or GUIDS[index], config=wanted)
        if key:
            order.secret.CopyFrom(pb.KeySecret(key_id=key, secret=secret(key)))
        self.orders.put(pb.ManagerMessage(configure=order))

    def answer(self, index: int, wanted: Any) -> str:
        """The reason for the refusal, or "" if the configuration was confirmed."""
        stamp = wanted.generation
        eventually(lambda: stamp in self.refusals or self.held(index).generation == stamp,
                   f"an answer to generation {stamp}")
        return self.refusals.get(stamp, "")

    def attempt(self, index: int, wanted: Any, key: int = 0, guid: str = "") -> str:
        self.send(index, wanted, key, guid)
        return self.answer(index, wanted)

    def configure(self, index: int, wanted: Any, key: int = 0) -> None:
        reason = self.attempt(index, wanted, key)
        assert not reason, reason

    def probe(self, own: int, vpod: int, peer: int) -> Any:
        """The result of 3 probes from each port."""
        paths = [tpb.ProbedPath(port=port, peer_id=peer) for port in range(PORTS)]
        task = tpb.Task(id=next(_numbers), vpod_id=vpod, probe=tpb.ProbeTask(
            count=3, accelerators=[tpb.AcceleratorPaths(accelerator_id=own, paths=paths)]))
        eventually(lambda: self.requests, "the agent opens its stream of counters")
        self.requests.put(tpb.NodeRequest(task=task))
        eventually(lambda: task.id in self.results, "a probe's result")
        return self.results[task.id]

    def await_carrier(self, *ports: bool) -> None:
        def shown(index: int) -> tuple[bool, ...]:
            return tuple(port.carrier for port in self.accelerators[index].ports)[:PORTS]

        eventually(lambda: shown(0) == shown(1) == ports, f"carrier is {ports}")


class NodeTest(unittest.TestCase):
    """Each test starts with a running agent, and accelerators 8 and 9 in no vPod."""

    hardware: Hardware
    node: Node

    @classmethod
    def setUpClass(cls) -> None:
        cls.node = Node(cls.hardware)
        cls.addClassCleanup(lambda: print(cls.node.log()[-1500:], file=sys.stderr))
        cls.addClassCleanup(cls.node.close)
        cls.node.start()
        cls.first_hello = cls.node.hello

    def setUp(self) -> None:
        self.node.await_carrier(*[True] * PORTS)
        for index in (0, 1):
            self.node.configure(index, config(8 + index))

    def join(self) -> None:
        for index in (0, 1):
            self.node.configure(index, config(8 + index, 7, [8, 9]))

    def pull_cable(self, port: int) -> None:
        self.addCleanup(set_cable, port, "up")
        set_cable(port, "down")

    def observe(self) -> None:
        self.addCleanup(self.node.start)
        self.node.start("--observe-only")
